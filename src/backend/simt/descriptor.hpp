// A node and all below it, flattened into one block of bytes that a GPU can read anywhere.
#pragma once

#include "layout/node.hpp"
#include "support/divider.hpp"

#include <cstddef>

namespace sheaf::simt {

// A node, or a part of a sequence, which is a repeat. Places are byte offsets into the device
// descriptor.
struct alignas(16) DescriptorLevel {
    Shape shape; // run: a part of contiguous bytes
    uint8_t offsets_width, starts_width, search_width, part_of_width;
    uint8_t search_shift;
    int64_t next; // the child, or a sequence's first part; 0 if only runs lie below
    int64_t offsets;
    int64_t starts;
    int64_t search_index; // entry g is the block that holds packed byte g << search_shift
    int64_t part_of;
    Divider<uint64_t> child_size;
    int64_t stride;
};

// The root's level comes first. Then comes its direct table, if it has one: the offsets of a list,
// or for a small record the 32-bit offset of every packed byte.
constexpr int64_t direct_table_at = sizeof(DescriptorLevel);

inline bool has_byte_map(const Node &node) {
    constexpr int64_t largest_record = 4096;
    return node.shape != Shape::list && node.size <= largest_record &&
           node.high - node.low <= INT32_MAX;
}

std::vector<std::byte> flatten(const Node &root);

// A packed byte's offset, and the bytes of its run before it and from it on.
struct Found {
    int64_t offset;
    int64_t before;
    int64_t left;
};

// One descent, with no state and no stack.
SHEAF_HOST_DEVICE Found descend(const std::byte *descriptor, int64_t position) {
    int64_t offset = 0;
    const auto *level = reinterpret_cast<const DescriptorLevel *>(descriptor);
    SHEAF_ROLLED
    for (;;) {
        if (level->shape == Shape::sequence) {
            const ColumnView search_index{descriptor + level->search_index, level->search_width};
            const ColumnView starts{descriptor + level->starts, level->starts_width};
            const int64_t near = position >> level->search_shift;
            const int64_t block =
                last_at_most(starts, search_index[near], search_index[near + 1], position);
            const int64_t left = starts[block + 1] - position;
            position -= starts[block];
            offset += ColumnView{descriptor + level->offsets, level->offsets_width}[block];
            if (level->next == 0)
                return {offset + position, position, left};
            const int64_t part =
                level->part_of_width == 0
                    ? 0
                    : ColumnView{descriptor + level->part_of, level->part_of_width}[block];
            level = reinterpret_cast<const DescriptorLevel *>(descriptor + level->next) + part;
            if (level->shape == Shape::run)
                return {offset + position, position, left};
        }
        const auto size = static_cast<int64_t>(level->child_size.divisor);
        const auto copy =
            static_cast<int64_t>(level->child_size.quotient(static_cast<uint64_t>(position)));
        position -= copy * size;
        offset += level->shape == Shape::list
                      ? ColumnView{descriptor + level->offsets, level->offsets_width}[copy]
                      : copy * level->stride;
        if (level->next == 0)
            return {offset + position, position, size - position};
        level = reinterpret_cast<const DescriptorLevel *>(descriptor + level->next);
    }
}

} // namespace sheaf::simt
