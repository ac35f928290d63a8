// A warp's share of a tile, for floats that are split into halves.
#pragma once

#include "backend/cuda/gemm/common/mma_math.cuh"
#include "backend/cuda/gemm/mixed/split.hpp"

namespace sheaf::cuda::gemm {

// The tensor cores truncate as they add. So the products of the high parts are added outside them
// after each stage, with rounding. The stage's second half goes block by block of B. That keeps few
// fragments live, and puts the corrections between a product and the addition that waits for it.
template <class Shape>
class SplitMath : public MmaMath<Shape> {
    using Base = MmaMath<Shape>;
    using Base::sums_;
    using typename Base::Fragment;
    static_assert(Shape::k == mixed::group_k);

public:
    using Base::blocks, Base::vectors;
    static constexpr int steps = 2 + blocks;
    static constexpr bool needs_all_registers = true;

    SHEAF_DEVICE SplitMath(const OperandView &a, const OperandView &b, int thread)
        : Base(a, b, thread) {}

    template <int step, bool a_k_major, bool b_k_major>
    SHEAF_DEVICE void load_step(SmemCursor cursor) {
        constexpr int half = step < 2 ? 0 : 1;
        constexpr int high_k = half * Base::mma_k, low_k = high_k + Shape::k / 2;
        if constexpr (step == 0 || step == 2)
            Base::template load_a<true>(high_[half], cursor, high_k);
        if constexpr (step == 1 || step == 2)
            Base::template load_a<true>(low_[half], cursor, low_k);
        if constexpr (step == 0) {
            Base::template load_b<true>(low_[0], cursor, low_k);
        } else if constexpr (step == 1) {
            Base::template load_b<true>(high_[0], cursor, high_k);
        } else {
            Base::template load_block<true>(low_[1], step - 2, cursor, low_k);
            Base::template load_block<true>(high_[1], step - 2, cursor, high_k);
        }
    }

    template <int step>
    SHEAF_DEVICE void multiply_step() {
        if constexpr (step < 2) {
#pragma unroll
            for (int j = 0; j < blocks; ++j)
                add(corrections_[j], step == 0 ? high_[0] : low_[0], step == 0 ? low_[0] : high_[0],
                    j);
        } else {
            constexpr int j = step - 2;
            add(highs_, high_[1], high_[1], j);
            add(corrections_[j], high_[1], low_[1], j);
            add(corrections_[j], low_[1], high_[1], j);
#pragma unroll
            for (int i = 0; i < 8 * vectors; ++i)
                sums_[j][i / 4][i % 4] += highs_[i / 4][i % 4];
        }
        // A step early, since the next stage's loads overwrite high_[0] before the last step.
        if constexpr (step >= 1 && step <= blocks) {
#pragma unroll
            for (auto &four : highs_)
                four[0] = four[1] = four[2] = four[3] = 0;
            add(highs_, high_[0], high_[0], step - 1);
        }
    }

    // Adds the corrections, and undoes the scales. The maxima are those of the work tile.
    SHEAF_DEVICE void finish(const uint32_t *of_rows, const uint32_t *of_columns, int complex_shift,
                             int thread) {
        using mixed::Scale;
        const int row = warp_row<Shape>(thread) + thread % 4 * 2;
        for_each_four([&](int j, int i) SHEAF_INLINED {
#pragma unroll
            for (int at = 0; at < 4; ++at) {
                const Scale scale =
                    Scale::undoing(of_rows[(row + 8 * i + at % 2) >> complex_shift]) *
                    Scale::undoing(of_columns[Base::first_column() + 16 * j + at / 2 * 8]);
                float &sum = sums_[j][i][at];
                sum = scale(fmaf(corrections_[j][i][at], 1 / mixed::low_scale, sum));
            }
        });
    }

private:
    using BlockSums = float[2 * vectors][4];

    // Adds the product of A and the j-th block of B.
    static SHEAF_DEVICE void add(BlockSums &to, const Fragment &of_a, const Fragment &of_b, int j) {
#pragma unroll
        for (int i = 0; i < 2 * vectors; ++i)
            multiply_add<Float16>(to[i], of_b.b[j], of_a.a[i / 2] + i % 2 * 2);
    }

    template <class Visit>
    static SHEAF_DEVICE void for_each_four(const Visit &visit) {
#pragma unroll
        for (int j = 0; j < blocks; ++j)
#pragma unroll
            for (int i = 0; i < 2 * vectors; ++i)
                visit(j, i);
    }

    Fragment high_[2] = {}, low_[2] = {};
    BlockSums corrections_[blocks] = {}, highs_ = {};
};

} // namespace sheaf::cuda::gemm
