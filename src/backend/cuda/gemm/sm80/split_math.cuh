// A warp's share of a tile, for floats that are split into halves.
#pragma once

#include "backend/cuda/gemm/common/mma_math.cuh"
#include "backend/cuda/gemm/mixed/split.hpp"

namespace sheaf::cuda::gemm {

// The tensor cores truncate as they add. So the products of the high parts are added outside them
// after each stage, with rounding. The steps are ordered so that few fragments are live at a time.
template <class Shape>
class SplitMath : public MmaMath<Shape> {
    using Base = MmaMath<Shape>;
    using Base::sums_;
    using typename Base::Fragment;
    static_assert(Shape::k == mixed::group_k);

public:
    using Base::blocks, Base::vectors;
    static constexpr int steps = 5;

    SHEAF_DEVICE SplitMath(const OperandView &a, const OperandView &b, int thread)
        : Base(a, b, thread) {}

    template <int step, bool a_k_major, bool b_k_major>
    SHEAF_DEVICE void load_step(SmemCursor cursor) {
        constexpr int half = step / 2, high_k = half * Base::mma_k, low_k = high_k + Shape::k / 2;
        if constexpr (step == 0 || step == 2) {
            Base::template load_a<true>(high_[half], cursor, high_k);
            Base::template load_b<true>(low_[half], cursor, low_k);
        } else if constexpr (step == 1 || step == 3) {
            Base::template load_a<true>(low_[half], cursor, low_k);
            Base::template load_b<true>(high_[half], cursor, high_k);
        }
    }

    template <int step>
    SHEAF_DEVICE void multiply_step() {
        for_each_four([&](int j, int i) SHEAF_INLINED {
            const auto add = [&](float (&to)[4], const Fragment &of_a,
                                 const Fragment &of_b) SHEAF_INLINED {
                multiply_add<Float16>(to, of_b.b[j], of_a.a[i / 2] + i % 2 * 2);
            };
            if constexpr (step == 0 || step == 2) {
                add(corrections_[j][i], high_[step / 2], low_[step / 2]);
            } else if constexpr (step == 1 || step == 4) {
                add(corrections_[j][i], low_[step / 4], high_[step / 4]);
            } else {
                float highs[4] = {};
                add(highs, high_[0], high_[0]);
                add(highs, high_[1], high_[1]);
#pragma unroll
                for (int at = 0; at < 4; ++at)
                    sums_[j][i][at] += highs[at];
            }
        });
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
    template <class Visit>
    static SHEAF_DEVICE void for_each_four(const Visit &visit) {
#pragma unroll
        for (int j = 0; j < blocks; ++j)
#pragma unroll
            for (int i = 0; i < 2 * vectors; ++i)
                visit(j, i);
    }

    Fragment high_[2] = {}, low_[2] = {};
    float corrections_[blocks][2 * vectors][4] = {};
};

} // namespace sheaf::cuda::gemm
