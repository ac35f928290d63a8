#include "mpi/pattern/forest.hpp"

#include <algorithm>
#include <array>
#include <exception>

namespace sheaf::mpi {
namespace {

// A rank's leaves, sorted by their owners.
class LeavesByOwner {
public:
    struct Owner {
        int64_t count = 0, highest_root = 0;
        Entries roots, leaves;
    };

    std::map<int, Owner> owners;
    int64_t bound = 0; // of the leaves

    LeavesByOwner() = default;
    LeavesByOwner(const Graph &graph, int ranks) {
        count(graph, ranks);
        if (graph.leaves != nullptr)
            refuse_repeats({graph.leaves, graph.owners.size()});
        for (auto &[rank, owner] : owners) {
            if (owner.count >= INT32_MAX / (owner.highest_root < INT32_MAX ? 4 : 8))
                fail(SHEAF_ERR_LIMIT, owner.count, " leaves of one owner are too many");
            owner.roots = {owner.count, owner.highest_root + 1};
            owner.leaves = {std::exchange(owner.count, 0), bound};
        }
        for (size_t leaf = 0; leaf < graph.owners.size(); ++leaf) {
            Owner &owner = find(graph.owners[leaf], leaf, ranks);
            owner.roots.set(owner.count, graph.roots[leaf]);
            owner.leaves.set(owner.count++, graph.leaves != nullptr ? graph.leaves[leaf]
                                                                    : static_cast<int64_t>(leaf));
        }
    }

private:
    void count(const Graph &graph, int ranks) {
        const auto require_entry = [](int64_t entry, const char *name, size_t leaf) {
            if (entry < 0 || entry == INT64_MAX)
                fail(SHEAF_ERR_ARGUMENT, name, '[', leaf, "] is ", entry,
                     ", which is no entry of an array");
            return entry;
        };
        for (size_t leaf = 0; leaf < graph.owners.size(); ++leaf) {
            Owner &owner = find(graph.owners[leaf], leaf, ranks);
            ++owner.count;
            owner.highest_root =
                std::max(owner.highest_root, require_entry(graph.roots[leaf], "roots", leaf));
        }
        bound = graph.leaves != nullptr ? 0 : std::ssize(graph.owners);
        for (size_t leaf = 0; graph.leaves != nullptr && leaf < graph.owners.size(); ++leaf)
            bound = std::max(bound, require_entry(graph.leaves[leaf], "leaves", leaf) + 1);
    }

    void refuse_repeats(std::span<const int64_t> leaves) const {
        SeenEntries seen(std::ssize(leaves), bound);
        for (size_t leaf = 0; leaf < leaves.size(); ++leaf)
            if (!seen.insert(leaves[leaf]))
                fail(SHEAF_ERR_ARGUMENT, "leaves[",
                     std::ranges::find(leaves, leaves[leaf]) - leaves.begin(), "] and leaves[",
                     leaf, "] are both ", leaves[leaf], ", and an entry can mirror only one root");
    }

    // A rank has few owners, so most are found in a small cache.
    Owner &find(int rank, size_t leaf, int ranks) {
        auto &[cached_rank, cached] = recent_[static_cast<unsigned>(rank) % recent_.size()];
        if (cached == nullptr || cached_rank != rank) [[unlikely]] {
            if (rank < 0 || rank >= ranks)
                fail(SHEAF_ERR_ARGUMENT, "owners[", leaf, "] is ", rank,
                     ", and the ranks are 0 to ", ranks - 1);
            cached = &owners[rank];
            cached_rank = rank;
        }
        return *cached;
    }

    std::array<std::pair<int, Owner *>, 127>
        recent_{}; // a prime, since grids number by powers of 2
};

void refuse_missing_roots(const Graph &graph, int owner, int64_t root_count) {
    for (size_t leaf = 0; leaf < graph.owners.size(); ++leaf)
        if (graph.owners[leaf] == owner && graph.roots[leaf] >= root_count)
            fail(SHEAF_ERR_ARGUMENT, "roots[", leaf, "] is ", graph.roots[leaf],
                 ", but its owner, rank ", owner, ", has ", root_count, " roots");
}

} // namespace

// A rank whose graph is bad goes on as one without leaves, so that one reduction tells of all
// errors.
Forest::Forest(const Group &group, const std::function<Graph()> &describe) {
    Graph graph;
    LeavesByOwner mine;
    Group::MetadataByRank outgoing;
    std::exception_ptr bad_graph;
    try {
        graph = describe();
        mine = LeavesByOwner(graph, group.size());
        for (auto &[rank, owner] : mine.owners)
            outgoing[rank] = std::move(owner.roots).metadata();
    } catch (...) {
        bad_graph = std::current_exception();
        graph.root_count = INT64_MAX; // so that no other rank is blamed
        mine.owners.clear();
        outgoing.clear();
    }
    auto own = outgoing.extract(group.rank());
    Group::MetadataByRank incoming = group.post(std::move(outgoing));
    incoming.insert(std::move(own));

    for (const auto &[rank, owner] : mine.owners)
        incoming.try_emplace(rank);
    for (const auto &[rank, metadata] : incoming)
        peers.push_back(rank);
    const std::vector<int64_t> root_counts =
        group.sendrecv(peers, std::vector(peers.size(), graph.root_count));

    group.agree_on_error([&] {
        if (bad_graph)
            std::rethrow_exception(bad_graph);
        leaves.bound = mine.bound;
        for (size_t peer = 0; auto &[rank, metadata] : incoming) {
            LeavesByOwner::Owner &owner = mine.owners[rank];
            if (const int64_t count = root_counts[peer++];
                owner.count > 0 && owner.highest_root >= count)
                refuse_missing_roots(graph, rank, count);
            if (!metadata.empty())
                roots.bound = graph.root_count;
            leaves.lists.emplace_back(std::move(owner.leaves)).compress();
            roots.lists
                .emplace_back(metadata.empty() ? Entries()
                                               : Entries::from_metadata(std::move(metadata)))
                .compress();
        }
    });
}

Forest::LastLeaves *Forest::last_leaves() {
    if (!last_leaves_) {
        int64_t count = 0, kept = 0;
        for (const Entries &list : roots.lists)
            count += list.count();
        SeenEntries seen(count, roots.bound);
        LastLeaves last;
        last.roots.bound = roots.bound;
        last.roots.lists.resize(peers.size());
        last.positions.lists.resize(peers.size());
        std::vector<int64_t> positions;
        for (size_t peer = peers.size(); peer-- > 0; positions.clear()) {
            const Entries &list = roots.lists[peer];
            for (int64_t position = list.count(); position-- > 0;)
                if (seen.insert(list[position]))
                    positions.push_back(position);
            Entries &at = last.positions.lists[peer] = {std::ssize(positions), list.count()};
            Entries &root = last.roots.lists[peer] = {std::ssize(positions), roots.bound};
            for (int64_t index = at.count(); const int64_t position : positions) {
                at.set(--index, position);
                root.set(index, list[position]);
            }
            at.compress();
            root.compress();
            kept += at.count();
        }
        last_leaves_.emplace(kept < count ? std::optional(std::move(last)) : std::nullopt);
    }
    return last_leaves_->has_value() ? &**last_leaves_ : nullptr;
}

} // namespace sheaf::mpi
