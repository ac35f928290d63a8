#include "mpi/pattern/forest.hpp"

#include "backend/host/host.hpp"
#include "support/settings.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <numeric>

namespace sheaf::mpi {
namespace {

// A rank's leaves, sorted by their owners.
class LeavesByOwner {
public:
    struct Owner {
        int64_t count = 0, runs = 0, highest_root = 0;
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
            if (graph.leaves != nullptr || owner.runs > 1)
                owner.leaves = {owner.count, bound};
            owner.count = 0;
        }
        for_each_run(graph, ranks, [&](Owner &owner, int64_t first, int64_t length) {
            const int64_t at = std::exchange(owner.count, owner.count + length);
            owner.roots.set(at, length, [from = graph.roots.data() + first](int64_t index) {
                return from[index];
            });
            if (graph.leaves != nullptr)
                owner.leaves.set(at, length, [from = graph.leaves + first](int64_t index) {
                    return from[index];
                });
            else if (owner.runs > 1)
                owner.leaves.set(at, length, [=](int64_t index) { return first + index; });
            else
                owner.leaves = Entries::range(first, length);
        });
        for (auto &[rank, owner] : owners)
            sort_if_scattered(owner);
    }

private:
    // Calls visit(owner, first, length) for each run of leaves with one owner.
    template <class Visit>
    void for_each_run(const Graph &graph, int ranks, const Visit &visit) {
        const auto begin = graph.owners.begin();
        for (auto first = begin, end = first; first != graph.owners.end(); first = end) {
            end = std::find_if(first, graph.owners.end(),
                               [rank = *first](int other) { return other != rank; });
            visit(find(*first, static_cast<size_t>(first - begin), ranks), first - begin,
                  end - first);
        }
    }

    // Of a run of a list. A negative one counts as huge.
    static int64_t highest_of(const int64_t *list, int64_t first, int64_t length,
                              const char *name) {
        uint64_t highest = 0;
        for (int64_t index = first; index < first + length; ++index)
            highest = std::max(highest, static_cast<uint64_t>(list[index]));
        if (highest >= INT64_MAX) {
            const int64_t *const bad =
                std::find(list + first, list + first + length, static_cast<int64_t>(highest));
            fail(SHEAF_ERR_ARGUMENT, name, '[', bad - list, "] is ", *bad,
                 ", which is no entry of an array");
        }
        return static_cast<int64_t>(highest);
    }

    void count(const Graph &graph, int ranks) {
        for_each_run(graph, ranks, [&](Owner &owner, int64_t first, int64_t length) {
            owner.count += length;
            ++owner.runs;
            owner.highest_root = std::max(owner.highest_root,
                                          highest_of(graph.roots.data(), first, length, "roots"));
        });
        const int64_t leaves = std::ssize(graph.owners);
        bound = graph.leaves != nullptr && leaves > 0
                    ? highest_of(graph.leaves, 0, leaves, "leaves") + 1
                    : leaves;
    }

    // Sorts by ranges of roots, so that only one end of a call goes through its whole array at
    // random. The sort is stable, so a reduce keeps its order.
    void sort_if_scattered(Owner &owner) const {
        constexpr int range_bits = 11;
        if (owner.count <= 1 << range_bits || owner.leaves.ascending() || owner.roots.ascending())
            return;
        const int shift =
            std::max(static_cast<int>(std::bit_width(static_cast<uint64_t>(owner.highest_root))) -
                         range_bits,
                     0);
        const Entries old_roots = std::exchange(owner.roots, {owner.count, owner.highest_root + 1}),
                      old_leaves = std::exchange(owner.leaves, {owner.count, bound});
        const ColumnView roots = old_roots.view(), leaves = old_leaves.view();
        std::array<int32_t, 1 << range_bits> places{};
        for (int64_t index = 0; index < old_roots.count(); ++index)
            ++places[static_cast<size_t>(roots[index] >> shift)];
        std::exclusive_scan(places.begin(), places.end(), places.begin(), 0);
        for (int64_t index = 0; index < old_roots.count(); ++index) {
            const int64_t place = places[static_cast<size_t>(roots[index] >> shift)]++;
            owner.roots.set(place, 1, [&](int64_t /*only*/) { return roots[index]; });
            owner.leaves.set(place, 1, [&](int64_t /*only*/) { return leaves[index]; });
        }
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

} // namespace

// A rank whose graph is bad goes on as one without leaves, so that one reduction tells of all
// errors.
Forest::Forest(const Group &group, const std::function<Graph()> &describe) {
    Graph graph;
    LeavesByOwner mine;
    Group::MetadataByRank outgoing;
    std::exception_ptr bad_graph;
    try {
        settings(); // a bad one would fail the check of the roots, on this rank alone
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

    int64_t bad = bad_graph ? 1 : 0;
    for (const auto &[rank, owner] : mine.owners)
        incoming.try_emplace(rank);
    for (auto &[rank, metadata] : incoming) {
        peers.push_back(rank);
        leaves.lists.emplace_back(std::move(mine.owners[rank].leaves)).compress();
        Entries &asked = roots.lists.emplace_back(
            metadata.empty() ? Entries() : Entries::from_metadata(std::move(metadata)));
        if (asked.count() > 0)
            roots.bound = graph.root_count;
        if (!bad_graph && !host::all_below(asked.view(), asked.count(), 0, graph.root_count))
            bad = 1;
        asked.compress();
    }
    leaves.bound = mine.bound;
    group.take_largest({&bad, 1});
    if (bad == 0)
        return;

    // Only the rank that asked for a missing root can name its leaf.
    const std::vector<int64_t> root_counts =
        group.sendrecv(peers, std::vector(peers.size(), graph.root_count));
    group.agree_on_error([&] {
        if (bad_graph)
            std::rethrow_exception(bad_graph);
        for (size_t leaf = 0; leaf < graph.owners.size(); ++leaf) {
            const auto peer = std::ranges::lower_bound(peers, graph.owners[leaf]) - peers.begin();
            if (const int64_t count = root_counts[static_cast<size_t>(peer)];
                graph.roots[leaf] >= count)
                fail(SHEAF_ERR_ARGUMENT, "roots[", leaf, "] is ", graph.roots[leaf],
                     ", but its owner, rank ", graph.owners[leaf], ", has ", count, " roots");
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
            const auto position = [&](int64_t index) { return positions.rbegin()[index]; };
            at.set(0, at.count(), position);
            root.set(0, at.count(), [&](int64_t index) { return list[position(index)]; });
            at.compress();
            root.compress();
            kept += at.count();
        }
        last_leaves_.emplace(kept < count ? std::optional(std::move(last)) : std::nullopt);
    }
    return last_leaves_->has_value() ? &**last_leaves_ : nullptr;
}

} // namespace sheaf::mpi
