// A warp's share of a tile, by plain fused multiply-adds.
#pragma once

#include "backend/cuda/gemm/common/panel.cuh"

namespace sheaf::cuda::gemm {

// The lanes form an 8 x 4 grid, and each holds a grid of vectors. `one_conjugated` conjugates B:
// with A's signs changed instead, the compilers reorder the FMAs, which costs a fifth of the speed.
template <class Shape, bool one_conjugated = false>
class FmaMath {
    using Real = typename Shape::Real;
    using A = Panel<Shape, Shape::rows>;
    using B = Panel<Shape, Shape::columns>;
    static constexpr int reals = Vec<Real>::reals;
    static constexpr int parts = Shape::parts;
    static constexpr int width = reals / parts; // of a vector, in elements
    static constexpr int column_lanes = 4;

public:
    static constexpr int row_lanes = 8, column_spacing = width; // between neighbouring lanes
    static constexpr int vectors = Shape::warp_rows / (row_lanes * width);
    static constexpr int columns = Shape::warp_columns / column_lanes;
    static_assert(vectors > 0 && columns % width == 0);

    static constexpr int fragment_k = 1;
    struct Fragment {
        Vec<Real> a[vectors], b[columns / width];
    };

    // A vector load is served twice as fast if each lane shares its address with the lane whose
    // number differs in bit 0, or each with the one that differs in bit 1.
    SHEAF_DEVICE FmaMath(const OperandView &a, const OperandView & /*b*/, int thread)
        : row_(warp_row<Shape>(thread) + ((thread & 1) | (thread >> 1 & 6)) * width),
          column_(warp_column<Shape>(thread) + ((thread >> 1 & 1) | (thread >> 3 & 2)) * width),
          imaginary_sign_(a.conjugate ? -1 : 1) {}

    SHEAF_DEVICE void clear() {
#pragma unroll
        for (auto &column : sums_)
#pragma unroll
            for (auto &vector : column)
                vector = {};
    }

    [[nodiscard]] SHEAF_DEVICE SmemCursor start(uint32_t stage) const {
        return {stage + row_ * Shape::element, stage + A::bytes + column_ * Shape::element};
    }

    SHEAF_DEVICE void advance(SmemCursor &cursor, int k_offset) const {
        cursor.a += k_offset * A::mn_major_pitch;
        cursor.b += k_offset * B::mn_major_pitch;
    }

    // The panels are MN-major, whatever the operands are.
    template <bool a_k_major = false, bool b_k_major = false>
    SHEAF_DEVICE void load(Fragment &fragment, SmemCursor cursor, int k_offset) const {
        advance(cursor, k_offset);
#pragma unroll
        for (int i = 0; i < vectors; ++i)
            load_shared(fragment.a[i], cursor.a + i * row_lanes * vector_bytes);
#pragma unroll
        for (int j = 0; j < columns / width; ++j)
            load_shared(fragment.b[j], cursor.b + j * column_lanes * vector_bytes);
    }

    SHEAF_DEVICE void multiply(const Fragment &fragment) {
        multiply_by_part<0>(fragment);
        if constexpr (parts == 2)
            multiply_by_part<1>(fragment);
    }

    // Where in the tile a thread's vectors lie.
    [[nodiscard]] SHEAF_DEVICE int first_row() const { return row_; }
    [[nodiscard]] SHEAF_DEVICE int first_column() const { return column_; }
    static SHEAF_DEVICE constexpr int row_offset(int i) { return i * row_lanes * width; }
    static SHEAF_DEVICE constexpr int column_offset(int j) {
        return j / width * column_lanes * width + j % width;
    }

    // conj(A) B is the conjugate of A conj(B), so A's flag only conjugates the result.
    [[nodiscard]] SHEAF_DEVICE Vec<Real> sum(int i, int j) const {
        Vec<Real> result = sums_[j][i];
        if constexpr (parts == 2)
#pragma unroll
            for (int at = 1; at < reals; at += 2)
                result.at[at] *= imaginary_sign_;
        return result;
    }

private:
    // The order is serpentine, so that each FMA finds one operand in the register reuse cache.
    template <int part>
    SHEAF_DEVICE void multiply_by_part(const Fragment &fragment) {
        unrolled<0, columns>([&]<int j>() SHEAF_INLINED {
#pragma unroll
            for (int step = 0; step < vectors * reals; ++step) {
                const int i = j % 2 == 0 ? step : vectors * reals - 1 - step;
                const int from = i ^ part; // B's imaginary part swaps the parts of A
                const bool negated = part == 1 && (from % 2 == 1) != one_conjugated;
                const Real a = fragment.a[from / reals].at[from % reals];
                const Real b = fragment.b[j / width].at[j % width * parts + part];
                Real &sum = sums_[j][i / reals].at[i % reals];
                sum = fma(negated ? -a : a, b, sum);
            }
        });
    }

    Vec<Real> sums_[columns][vectors];
    int row_, column_;
    Real imaginary_sign_;
};

} // namespace sheaf::cuda::gemm
