// Runs at listed offsets, whether a type lists them or a caller does.
#pragma once

#include "backend/interface/transfer.hpp"

namespace sheaf::host {

// Run i lies `offsets[i] * scale` bytes from `base`, or `i * scale` without offsets, and at
// `i * pitch` in the packed bytes.
struct Runs {
    uintptr_t base;
    ColumnView offsets;
    int64_t scale, count, bytes, pitch;

    // Of a list of runs.
    static Runs of(const Node &node, const std::byte *base) {
        return {reinterpret_cast<uintptr_t>(base),
                node.offsets.view(),
                1,
                node.count,
                node.child->size,
                node.child->size};
    }

    [[nodiscard]] std::byte *at(int64_t offset) const {
        return reinterpret_cast<std::byte *>(base + static_cast<uint64_t>(offset) *
                                                        static_cast<uint64_t>(scale));
    }
};

// Covers a range of a side that has an index list, by calls of many(runs, position) and of
// one(side, bytes, position) for a single copy. Copies of a few runs go member by member, over a
// batch that stays in the cache, unless that could change the order on a target.
template <class Many, class One>
void for_each_listed(const Side &side, int64_t bytes, const Many &many, const One &one) {
    constexpr int64_t most_members = 32, batch = 64;
    const Node &node = *side.strip.node;
    const Strip copy{&node, 1, 0};
    const ColumnView values = side.indices.values;
    const bool by_member = node.runs == 1 || (node.runs <= most_members &&
                                              Strip{&node, 2, side.strip.stride}.separated());
    for (int64_t done = 0; done < bytes;) {
        const int64_t entry = (side.offset + done) / node.size,
                      within = (side.offset + done) % node.size;
        const int64_t whole = within == 0 && by_member ? (bytes - done) / node.size : 0;
        if (whole == 0) {
            const int64_t length = std::min(node.size - within, bytes - done);
            one(Side{side.address + static_cast<uint64_t>(values[entry]) *
                                        static_cast<uint64_t>(side.strip.stride),
                     copy, within},
                length, done);
            done += length;
            continue;
        }
        const int64_t count = node.runs == 1 ? whole : std::min(whole, batch);
        const ColumnView offsets{
            static_cast<const std::byte *>(values.values) + entry * values.width, values.width};
        int64_t position = done;
        for_each_run(copy, 0, node.size, [&](int64_t offset, int64_t length) {
            many(Runs{side.address + static_cast<uint64_t>(offset), offsets, side.strip.stride,
                      count, length, node.size},
                 position);
            position += length;
        });
        done += count * node.size;
    }
}

} // namespace sheaf::host
