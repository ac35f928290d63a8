// One factor's share of a stage: its layout in shared memory, and the copies that fill it.
#pragma once

#include "backend/cuda/gemm/ptx.cuh"

namespace sheaf::cuda::gemm {

constexpr int bank_bytes = 128; // one word of each

// Rows of shared memory run across the lines, one for each depth, and their padding spreads a
// column over the banks. The tensor cores read single elements, so for them a factor that is dense
// along its depth gets a row for each line instead, and moves in whole vectors. Their rows are
// swizzled, since a copy to a row that is not aligned to the banks takes twice the requests.
template <class Shape, int lines>
struct Panel {
    static constexpr int depth = Shape::depth;
    static constexpr int element = Shape::element;
    static constexpr bool may_turn = Shape::tensor_cores;
    static constexpr int across_pitch = lines * element + (may_turn ? 0 : vector_bytes);
    static constexpr int along_pitch = depth * element;
    static constexpr int bytes = depth * across_pitch;
    static_assert(!may_turn || (across_pitch % bank_bytes == 0 && along_pitch % bank_bytes == 0));

    static SHEAF_DEVICE constexpr int line_step(bool along_depth) {
        return may_turn && along_depth ? along_pitch : element;
    }
    static SHEAF_DEVICE constexpr int depth_step(bool along_depth) {
        return may_turn && along_depth ? element : across_pitch;
    }

    // Four rows in turn put the quarters of a round of the banks in different orders.
    static SHEAF_DEVICE constexpr uint32_t swizzle(int row) {
        return may_turn ? static_cast<uint32_t>((row & 1) << 6 | (row & 2) << 4) : 0;
    }

    static SHEAF_DEVICE uint32_t place(bool along_depth, int line, int deep) {
        return static_cast<uint32_t>(line * line_step(along_depth) +
                                     deep * depth_step(along_depth)) ^
               swizzle(along_depth ? line : deep);
    }

    // The place some lines and depths further: multiples of 4 that share no bit with the first's.
    static SHEAF_DEVICE uint32_t moved(uint32_t from, bool along_depth, int line, int deep) {
        const auto offset =
            static_cast<uint32_t>(line * line_step(along_depth) + deep * depth_step(along_depth));
        return (from ^ offset % bank_bytes) + offset / bank_bytes * bank_bytes;
    }

    // What a stage takes from the factor. All beyond the valid lines and depth becomes zero.
    struct Window {
        const char *from;
        int valid_lines, valid_depth = 0;

        SHEAF_DEVICE Window(const Factor &factor, const Unit &unit, int64_t first_line,
                            int64_t all_lines)
            : from(factor.data + unit.matrix * factor.batch_stride +
                   first_line * factor.line_stride + unit.first_depth * factor.depth_stride),
              valid_lines(static_cast<int>(lesser<int64_t>(lines, all_lines - first_line))) {}
    };

    static SHEAF_DEVICE void fill(uint32_t to, const Factor &factor, const Window &window,
                                  int thread) {
        if (factor.grain == Grain::real)
            fill_strided(to, factor, window, thread);
        else if (factor.along_depth)
            fill_dense<true>(to, factor, window, thread);
        else
            fill_dense<false>(to, factor, window, thread);
    }

private:
    static constexpr int threads = Shape::producers * warp_threads;

    template <bool along_depth>
    static SHEAF_DEVICE void fill_dense(uint32_t to, const Factor &factor, const Window &window,
                                        int thread) {
        const int64_t stride = along_depth ? factor.line_stride : factor.depth_stride;
        if constexpr (element < vector_bytes && (may_turn || !along_depth))
            if (factor.grain == Grain::vector)
                return fill_runs<along_depth, vector_bytes>(to, stride, window, thread);
        fill_runs<along_depth, element>(to, stride, window, thread);
    }

    // A run is the part of the window that is contiguous in memory. A thread takes several words of
    // each of its runs, since those cost no arithmetic on addresses.
    template <bool along_depth, int word>
    static SHEAF_DEVICE void fill_runs(uint32_t to, int64_t stride, const Window &window,
                                       int thread) {
        constexpr int runs = along_depth ? lines : depth;
        constexpr int run_bytes = (along_depth ? depth : lines) * element;
        constexpr int run_step = along_depth ? line_step(true) : depth_step(false);
        constexpr int word_step =
            word / element * (along_depth ? depth_step(true) : line_step(false));
        // A warp that turns its words over meets no bank twice with so few lanes to a run.
        constexpr int most_lanes = along_depth && !may_turn ? 8 : warp_threads;
        constexpr int lanes = run_bytes / word < most_lanes ? run_bytes / word : most_lanes;
        constexpr int teams = threads / lanes;
        static_assert((runs % teams == 0 || runs < teams) && run_bytes % (lanes * word) == 0);

        const int lane = static_cast<int>(static_cast<unsigned>(thread) % lanes);
        const int team = static_cast<int>(static_cast<unsigned>(thread) / lanes);
        if (runs < teams && team >= runs)
            return;
        const char *from = window.from + team * stride + lane * word;
        to += static_cast<uint32_t>(team * run_step + lane * word_step) ^ swizzle(team);
        const auto target = [&](int run, int at) {
            return (to ^ swizzle(run)) + run * run_step + at * word_step;
        };
        if (window.valid_lines == lines && window.valid_depth == depth) {
#pragma unroll
            for (int run = 0; run < runs; run += teams, from += teams * stride)
#pragma unroll
                for (int at = 0; at < run_bytes / word; at += lanes)
                    copy_async<word>(target(run, at), from + at * word);
            return;
        }
        const int valid_runs = (along_depth ? window.valid_lines : window.valid_depth) - team;
        const int valid_bytes =
            (along_depth ? window.valid_depth : window.valid_lines) * element - lane * word;
#pragma unroll 2
        for (int run = 0; run < runs; run += teams, from += teams * stride) {
            const int left = run < valid_runs ? valid_bytes : 0;
#pragma unroll
            for (int at = 0; at < run_bytes / word; at += lanes)
                copy_async<word>(target(run, at), from + at * word,
                                 word == element ? (left > at * word ? word : 0)
                                                 : max(0, min(word, left - at * word)));
        }
    }

    // Any strides, and complex numbers that are aligned only as their parts are.
    static SHEAF_DEVICE void fill_strided(uint32_t to, const Factor &factor, const Window &window,
                                          int thread) {
        constexpr int real = sizeof(typename Shape::Real);
#pragma unroll 1
        for (auto index = static_cast<unsigned>(thread); index < lines * depth; index += threads) {
            const auto line = static_cast<int>(factor.along_depth ? index / depth : index % lines);
            const auto deep = static_cast<int>(factor.along_depth ? index % depth : index / lines);
            const char *from = window.from + line * factor.line_stride + deep * factor.depth_stride;
            const bool valid = line < window.valid_lines && deep < window.valid_depth;
#pragma unroll
            for (int part = 0; part < element; part += real)
                copy_async<real>(to + place(factor.along_depth, line, deep) + part, from + part,
                                 valid ? real : 0);
        }
    }
};

// A lane's place in the two panels of a stage.
struct Cursor {
    uint32_t a, b;
};

// The corner of a consumer thread's warp within the tile.
template <class Shape>
SHEAF_DEVICE int warp_row(int thread) {
    return thread / warp_threads % (Shape::rows / Shape::warp_rows) * Shape::warp_rows;
}

template <class Shape>
SHEAF_DEVICE int warp_column(int thread) {
    return thread / warp_threads / (Shape::rows / Shape::warp_rows) * Shape::warp_columns;
}

} // namespace sheaf::cuda::gemm
