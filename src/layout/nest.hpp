// The evenly strided levels at the top of a layout, as plain arrays.
#pragma once

#include "layout/node.hpp"

#include <array>

namespace sheaf {

constexpr int max_axes = 6;

struct Axis {
    int64_t count;
    int64_t stride;
};

struct Nest {
    int rank = 0;
    std::array<Axis, max_axes> axes; // outermost first, each with a count of 2 or more
    int64_t core_size;               // packed bytes within the innermost axis
    const Node *core;                // null if they are one run

    explicit Nest(const Strip &strip) : core_size(strip.size()), core(nullptr) {
        if (strip.contiguous())
            return;
        const Node *node = strip.node;
        if (strip.count > 1)
            axes[static_cast<size_t>(rank++)] = {strip.count, strip.stride};
        // The type's own levels are limited apart from the count's, so that `core`, whose tables
        // a GPU keeps, is the same for every count.
        for (int level = 1; level < max_axes && node->shape == Shape::repeat; ++level) {
            if (level == 1 && rank == 1 && strip.stride == Int128{node->count} * node->stride)
                axes[0] = {strip.count * node->count, node->stride};
            else
                axes[static_cast<size_t>(rank++)] = {node->count, node->stride};
            node = node->child.get();
        }
        core_size = node->size;
        core = node->shape == Shape::run ? nullptr : node;
    }
};

struct JointAxis {
    int64_t count;
    int64_t src_stride;
    int64_t dst_stride;
};

// Runs that one set of counters addresses on both sides of a move.
struct LoopNest {
    int64_t run = 0;
    int rank = 0;
    std::array<JointAxis, 2 * max_axes + 1> axes; // innermost first

    // The axes along which the source and the destination are dense, if they are different ones.
    struct Crossing {
        int along_src;
        int along_dst;
    };
    [[nodiscard]] bool crosses(Crossing &crossing) const;
};

// False unless the two are nests of runs, of one size, whose counts divide one another.
bool join(const Nest &src, const Nest &dst, LoopNest &loops);

} // namespace sheaf
