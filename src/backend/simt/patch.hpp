// The part of a permutation that one tile moves: a range of each group of axes.
#pragma once

#include "backend/simt/job.hpp"

namespace sheaf::simt {

struct Patch {
    struct Side {
        SHEAF_HOST_DEVICE Side(const PermuteJob::Group &group, uint32_t tile) {
            const uint32_t spans = group.tiles_of_span.quotient(tile),
                           within = (tile - spans * group.tiles_of_span.divisor) * group.side;
            first = spans * group.span + within;
            length = lesser(group.span - within, group.side);
        }

        uint32_t first, length;
    };

    struct Offsets {
        uint64_t src = 0, dst = 0;

        SHEAF_HOST_DEVICE void advance(const PermuteJob::Group &group, uint32_t index) {
            SHEAF_ROLLED
            for (int depth = 0; depth < group.rank; ++depth) {
                const TransposeJob::Outer &axis = group.axes[depth];
                const uint32_t outer = axis.count.proper_quotient(index),
                               steps = index - outer * axis.count.divisor;
                src += steps * static_cast<uint64_t>(axis.src_stride);
                dst += steps * static_cast<uint64_t>(axis.dst_stride);
                index = outer;
            }
        }
    };

    SHEAF_HOST_DEVICE Patch(const PermuteJob &job, uint32_t tile)
        : along_src(job.along_src, job.tiles_along_dst.quotient(tile)),
          along_dst(job.along_dst,
                    tile - job.tiles_along_dst.quotient(tile) * job.tiles_along_dst.divisor) {}

    Side along_src, along_dst;
};

} // namespace sheaf::simt
