#include "mpi/pattern/ids.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <exception>

namespace sheaf::mpi {
namespace {

uint64_t scramble(uint64_t number) {
    number *= 0x9E3779B97F4A7C15U;
    return (number ^ number >> 32) * 0x9E3779B97F4A7C15U;
}

// What a rank tells the directory: an id that it owns, with the root, or one that it needs, with
// -1 - i for its leaf i.
struct Claim {
    int64_t id, index;
};

// What the directory answers for a leaf.
struct Answer {
    int64_t leaf, root, owner;
};

template <class Record>
void append(std::vector<std::byte> &metadata, const Record &record) {
    if (metadata.size() > INT32_MAX - sizeof record)
        fail(SHEAF_ERR_LIMIT, "over ", metadata.size() / sizeof record, " ids meet at one rank");
    const auto bytes = std::as_bytes(std::span(&record, 1));
    metadata.insert(metadata.end(), bytes.begin(), bytes.end());
}

template <class Record, class Visit>
void for_each_record(const Group::MetadataByRank &all, const Visit &visit) {
    for (const auto &[rank, metadata] : all)
        for (size_t at = 0; at < metadata.size(); at += sizeof(Record)) {
            Record record;
            std::memcpy(&record, &metadata[at], sizeof record);
            visit(rank, record);
        }
}

// Ids go to the directory in blocks, so a rank with a range of them writes to few others. The
// blocks are dealt by a hash, so gaps in the numbering leave no rank with much more than its share.
Group::MetadataByRank claims_of(const GlobalIds &ids, int block_bits, int ranks) {
    Group::MetadataByRank claims;
    std::vector<std::byte> *current = nullptr;
    uint64_t current_block = 0;
    const auto claim = [&](int64_t id, int64_t index) {
        if (const uint64_t block = static_cast<uint64_t>(id) >> block_bits;
            current == nullptr || block != current_block) {
            current =
                &claims[static_cast<int>((scramble(block) >> 32) % static_cast<unsigned>(ranks))];
            current_block = block;
        }
        append(*current, Claim{id, index});
    };
    for (int64_t index = 0; const int64_t id : ids.owned) {
        claim(id, ids.roots != nullptr ? ids.roots[index] : index);
        ++index;
    }
    for (int64_t leaf = 0; const int64_t id : ids.needed)
        claim(id, -1 - leaf++);
    return claims;
}

// A hash table with open addressing, since a node for each id would take several times as long.
class Directory {
public:
    explicit Directory(const Group::MetadataByRank &claims) {
        size_t owned = 0;
        for_each_record<Claim>(
            claims, [&](int /*rank*/, const Claim &claim) { owned += claim.index >= 0 ? 1 : 0; });
        slots_.resize(std::bit_ceil(owned + owned / 2 + 2));
        for_each_record<Claim>(claims, [&](int rank, const Claim &claim) {
            if (claim.index < 0)
                return;
            Slot &slot = find(claim.id);
            if (slot.owner >= 0)
                fail(SHEAF_ERR_ARGUMENT, "id ", claim.id, " is owned twice: as root ", slot.root,
                     " of rank ", slot.owner, ", and as root ", claim.index, " of rank ", rank);
            slot = {claim.id, claim.index, rank};
        });
    }

    Group::MetadataByRank answers(const Group::MetadataByRank &claims) {
        Group::MetadataByRank all;
        for_each_record<Claim>(claims, [&](int rank, const Claim &claim) {
            if (claim.index < 0) {
                const Slot &slot = find(claim.id);
                append(all[rank], Answer{-1 - claim.index, slot.root, slot.owner});
            }
        });
        return all;
    }

private:
    struct Slot {
        int64_t id = 0, root = 0;
        int owner = -1;
    };

    Slot &find(int64_t id) {
        size_t at = scramble(static_cast<uint64_t>(id)) >> (64 - std::countr_zero(slots_.size()));
        while (slots_[at].owner >= 0 && slots_[at].id != id)
            at = (at + 1) & (slots_.size() - 1);
        return slots_[at];
    }

    std::vector<Slot> slots_;
};

// The entries that the root array must have.
int64_t root_count_of(const GlobalIds &ids) {
    if (ids.roots == nullptr)
        return std::ssize(ids.owned);
    int64_t count = 0;
    for (size_t index = 0; index < ids.owned.size(); ++index) {
        const int64_t root = ids.roots[index];
        if (root < 0 || root == INT64_MAX)
            fail(SHEAF_ERR_ARGUMENT, "roots[", index, "] is ", root,
                 ", which is no entry of an array");
        count = std::max(count, root + 1);
    }
    return count;
}

} // namespace

Forest forest_from_ids(const Group &group, const std::function<GlobalIds()> &describe) {
    GlobalIds ids;
    int64_t root_count = 0;
    group.agree_on_error([&] { root_count = root_count_of(ids = describe()); });
    int64_t most_owned = std::ssize(ids.owned);
    group.take_largest({&most_owned, 1});
    constexpr int64_t blocks_for_a_rank = 8;
    const auto block_bits =
        static_cast<int>(std::bit_width(static_cast<uint64_t>(most_owned / blocks_for_a_rank)));

    Group::MetadataByRank metadata;
    group.agree_on_error([&] { metadata = claims_of(ids, block_bits, group.size()); });
    metadata = group.post(std::move(metadata));
    group.agree_on_error([&] { metadata = Directory(metadata).answers(metadata); });
    metadata = group.post(std::move(metadata));

    std::vector<int32_t> owners;
    std::vector<int64_t> roots;
    group.agree_on_error([&] {
        owners.resize(ids.needed.size());
        roots.resize(ids.needed.size());
        for_each_record<Answer>(
            std::exchange(metadata, {}), [&](int /*rank*/, const Answer &answer) {
                owners[static_cast<size_t>(answer.leaf)] = static_cast<int32_t>(answer.owner);
                roots[static_cast<size_t>(answer.leaf)] = answer.root;
            });
        if (const auto leaf = static_cast<size_t>(std::ranges::find(owners, -1) - owners.begin());
            leaf < owners.size())
            fail(SHEAF_ERR_ARGUMENT, "leaf_ids[", leaf, "] is ", ids.needed[leaf],
                 ", which no rank owns");
    });
    return {group, [&] { return Graph{root_count, owners, roots, ids.leaves}; }};
}

} // namespace sheaf::mpi
