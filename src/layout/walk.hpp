// Visits a range of the packed bytes on the host, without touching what precedes it.
#pragma once

#include "layout/node.hpp"

namespace sheaf {

// Calls visit(block, offset, from, to, start) for each block of a list or sequence that holds some
// of the node's bytes [from, to), with the block's own share of them and its place in the node's
// packed bytes.
template <class Visit>
void for_each_block(const Node &node, int64_t from, int64_t to, Visit &&visit) {
    for (int64_t index = node.block_at(from); index < node.count; ++index) {
        const int64_t start = node.block_start(index);
        if (start >= to)
            break;
        const Strip block = node.block(index);
        visit(block, node.offsets[index], std::max<int64_t>(from - start, 0),
              std::min(to - start, block.size()), start);
    }
}

// Covers bytes [from, to) of `strip`, in order, with the fewest strips that lie wholly inside:
// whole(strip, offset). A piece of a run comes as a strip of single bytes.
template <class Whole>
void for_each_strip(const Strip &strip, int64_t offset, int64_t from, int64_t to, Whole &&whole) {
    if (from >= to)
        return;
    if (from == 0 && to == strip.size())
        return whole(strip, offset);
    if (strip.contiguous())
        return whole(Strip{single_byte().get(), to - from, 1}, offset + from);

    const Node &node = *strip.node;
    if (strip.count > 1) {
        const int64_t first = from / node.size, last = (to - 1) / node.size;
        const auto part_of_copy = [&](int64_t copy) {
            const int64_t start = copy * node.size;
            for_each_strip(Strip{&node, 1, 0}, offset + copy * strip.stride,
                           std::max<int64_t>(from - start, 0), std::min(to - start, node.size),
                           whole);
        };
        if (first == last)
            return part_of_copy(first);
        const int64_t first_whole = from % node.size == 0 ? first : first + 1;
        const int64_t end_whole = to / node.size;
        if (first_whole != first)
            part_of_copy(first);
        if (first_whole < end_whole)
            whole(Strip{&node, end_whole - first_whole, strip.stride},
                  offset + first_whole * strip.stride);
        if (end_whole == last)
            part_of_copy(last);
    } else if (node.shape == Shape::repeat) {
        for_each_strip(node.copies(), offset, from, to, whole);
    } else {
        for_each_block(node, from, to,
                       [&](const Strip &block, int64_t at, int64_t begin, int64_t end, int64_t) {
                           for_each_strip(block, offset + at, begin, end, whole);
                       });
    }
}

// `count` runs of `bytes`, `stride` apart.
struct Rows {
    int64_t offset;
    int64_t bytes;
    int64_t count;
    int64_t stride;
};

template <class Visit>
void for_each_rows(const Strip &strip, int64_t offset, Visit &&visit) {
    const Node &node = *strip.node;
    if (strip.contiguous())
        return visit(Rows{offset, strip.size(), 1, 0});
    if (node.shape == Shape::run)
        return visit(Rows{offset, node.size, strip.count, strip.stride});
    for (int64_t copy = 0; copy < strip.count; ++copy) {
        const int64_t at = offset + copy * strip.stride;
        if (node.shape == Shape::repeat)
            for_each_rows(node.copies(), at, visit);
        else if (node.shape == Shape::list && node.child->shape == Shape::run)
            for (int64_t index = 0; index < node.count; ++index)
                visit(Rows{at + node.offsets[index], node.child->size, 1, 0});
        else
            for (int64_t index = 0; index < node.count; ++index)
                for_each_rows(node.block(index), at + node.offsets[index], visit);
    }
}

template <class Visit>
void for_each_rows(const Strip &strip, int64_t from, int64_t to, Visit &&visit) {
    for_each_strip(strip, 0, from, to, [&](const Strip &whole, int64_t offset) {
        for_each_rows(whole, offset, visit);
    });
}

// visit(offset, bytes)
template <class Visit>
void for_each_run(const Strip &strip, int64_t from, int64_t to, Visit &&visit) {
    for_each_rows(strip, from, to, [&](const Rows &rows) {
        for (int64_t row = 0; row < rows.count; ++row)
            visit(rows.offset + row * rows.stride, rows.bytes);
    });
}

inline int64_t count_runs(const Strip &strip, int64_t from, int64_t to) {
    int64_t runs = 0;
    for_each_strip(strip, 0, from, to, [&](const Strip &whole, int64_t) { runs += whole.runs(); });
    return runs;
}

// Where a packed byte lies, and how many bytes of its run begin there.
struct Place {
    int64_t offset;
    int64_t left;
};

inline Place locate(Strip strip, int64_t position) {
    for (int64_t offset = 0;;) {
        if (strip.contiguous())
            return {offset + position, strip.size() - position};
        const Node &node = *strip.node;
        if (strip.count > 1) {
            offset += position / node.size * strip.stride;
            position %= node.size;
            strip.count = 1;
        } else if (node.shape == Shape::repeat) {
            strip = node.copies();
        } else {
            const int64_t index = node.block_at(position);
            offset += node.offsets[index];
            position -= node.block_start(index);
            strip = node.block(index);
        }
    }
}

} // namespace sheaf
