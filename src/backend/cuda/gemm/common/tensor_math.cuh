// A warp's share of a tile, on the FP64 tensor cores. The epilogue sees the same interface as
// FmaMath's.
#pragma once

#include "backend/cuda/gemm/common/panel.cuh"

namespace sheaf::cuda::gemm {

// What the real and the complex form share. An instruction takes 8 rows of C and `span` columns.
template <class Shape, int span>
class TensorMath {
public:
    static constexpr int mma_k = 16 / Shape::parts; // of Hopper's instruction
    static constexpr int fragment_k = 4;            // of Ampere's
    static constexpr int vectors = Shape::warp_rows / 8;
    static constexpr int blocks = Shape::warp_columns / span;
    static constexpr int columns = 2 * blocks;

    SHEAF_DEVICE TensorMath(const OperandView &a, const OperandView &b, int thread, int row,
                            int column)
        : start_{
              A::place(a.k_major, warp_row<Shape>(thread) + thread % warp_threads / 4, thread % 4),
              A::bytes + B::place(b.k_major, warp_column<Shape>(thread) + thread % warp_threads / 4,
                                  thread % 4)},
          row_(warp_row<Shape>(thread) + row), column_(warp_column<Shape>(thread) + column) {}

    SHEAF_DEVICE void clear() {
#pragma unroll
        for (auto &block : sums_)
#pragma unroll
            for (auto &four : block)
                four[0] = four[1] = four[2] = four[3] = 0;
    }

    [[nodiscard]] SHEAF_DEVICE SmemCursor start(uint32_t stage) const {
        return {stage + start_.a, stage + start_.b};
    }

    [[nodiscard]] SHEAF_DEVICE int first_row() const { return row_; }
    [[nodiscard]] SHEAF_DEVICE int first_column() const { return column_; }
    static SHEAF_DEVICE constexpr int row_offset(int i) { return 8 * i; }

protected:
    using A = Panel<Shape, Shape::rows>;
    using B = Panel<Shape, Shape::columns>;

    double sums_[blocks][vectors][4];

private:
    SmemCursor start_;
    int row_, column_;
};

// The cores compute the transposed product, so that a thread's sums are neighbours in a column.
template <class Shape>
class RealTensorMath : public TensorMath<Shape, 16> {
    using Base = TensorMath<Shape, 16>;
    using Base::blocks, Base::sums_;

public:
    using Base::vectors;
    static constexpr int row_lanes = 4, column_spacing = 1;

    SHEAF_DEVICE RealTensorMath(const OperandView &a, const OperandView &b, int thread)
        : Base(a, b, thread, thread % 4 * 2, thread % warp_threads / 4) {}

    template <bool a_k_major, bool b_k_major>
    SHEAF_DEVICE void multiply(SmemCursor cursor, int k_index) {
        double a[vectors][4], b[8];
#pragma unroll
        for (int j = 0; j < blocks; ++j) {
#pragma unroll
            for (int at = 0; at < 8; ++at)
                load_shared(b[at], Base::B::moved(cursor.b, b_k_major, 16 * j + at % 2 * 8,
                                                  k_index + at / 2 * 4));
#pragma unroll
            for (int i = 0; i < vectors; ++i) {
                if (j == 0)
#pragma unroll
                    for (int at = 0; at < 4; ++at)
                        load_shared(a[i][at],
                                    Base::A::moved(cursor.a, a_k_major, 8 * i, k_index + 4 * at));
                multiply_add(sums_[j][i], b, a[i]);
            }
        }
    }

    struct Fragment {
        double a[vectors], b[Base::columns];
    };

    template <bool a_k_major, bool b_k_major>
    SHEAF_DEVICE void load(Fragment &fragment, SmemCursor cursor, int k_index) const {
#pragma unroll
        for (int i = 0; i < vectors; ++i)
            load_shared(fragment.a[i], Base::A::moved(cursor.a, a_k_major, 8 * i, k_index));
#pragma unroll
        for (int j = 0; j < Base::columns; ++j)
            load_shared(fragment.b[j], Base::B::moved(cursor.b, b_k_major, 8 * j, k_index));
    }

    SHEAF_DEVICE void multiply(const Fragment &fragment) {
#pragma unroll
        for (int j = 0; j < Base::columns; ++j)
#pragma unroll
            for (int i = 0; i < vectors; ++i)
                multiply_add(sums_[j / 2][i] + j % 2 * 2, fragment.b[j], fragment.a[i]);
    }

    static SHEAF_DEVICE constexpr int column_offset(int j) { return 8 * j; }

    [[nodiscard]] SHEAF_DEVICE Vec<double> sum(int i, int j) const {
        return {{sums_[j / 2][i][j % 2 * 2], sums_[j / 2][i][j % 2 * 2 + 1]}};
    }
};

// Each element x + iy of A becomes the real block (x, -y; y, x), and each of B a column of two. The
// cores then do all four real products, and conjugation is a matter of that block's signs.
template <class Shape>
class ComplexTensorMath : public TensorMath<Shape, 8> {
    using Base = TensorMath<Shape, 8>;
    using Base::blocks, Base::sums_;

public:
    using Base::vectors;
    static constexpr int row_lanes = 8, column_spacing = 2;

    SHEAF_DEVICE ComplexTensorMath(const OperandView &a, const OperandView &b, int thread)
        : Base(a, b, thread, thread % warp_threads / 4, thread % 4 * 2),
          cross_sign_(a.conjugate == b.conjugate ? sign_bit : 0),
          result_sign_(a.conjugate ? sign_bit : 0) {}

    template <bool a_k_major, bool b_k_major>
    SHEAF_DEVICE void multiply(SmemCursor cursor, int k_index) {
        Vec<double> a[2], b[blocks][2];
#pragma unroll
        for (int i = 0; i < vectors; ++i) {
            double left[8];
#pragma unroll
            for (int at = 0; at < 2; ++at) {
                load_shared(a[at], Base::A::moved(cursor.a, a_k_major, 8 * i, k_index + 4 * at));
                left[4 * at] = a[at].at[0];
                left[4 * at + 1] = a[at].at[1];
                left[4 * at + 2] = flipped(a[at].at[1], cross_sign_);
                left[4 * at + 3] = flipped(a[at].at[0], cross_sign_ ^ sign_bit);
            }
#pragma unroll
            for (int j = 0; j < blocks; ++j) {
                if (i == 0)
#pragma unroll
                    for (int at = 0; at < 2; ++at)
                        load_shared(b[j][at],
                                    Base::B::moved(cursor.b, b_k_major, 8 * j, k_index + 4 * at));
                multiply_add(sums_[j][i], left,
                             {b[j][0].at[0], b[j][0].at[1], b[j][1].at[0], b[j][1].at[1]});
            }
        }
    }

    struct Fragment {
        Vec<double> a[vectors], b[blocks];
    };

    template <bool a_k_major, bool b_k_major>
    SHEAF_DEVICE void load(Fragment &fragment, SmemCursor cursor, int k_index) const {
#pragma unroll
        for (int i = 0; i < vectors; ++i)
            load_shared(fragment.a[i], Base::A::moved(cursor.a, a_k_major, 8 * i, k_index));
#pragma unroll
        for (int j = 0; j < blocks; ++j)
            load_shared(fragment.b[j], Base::B::moved(cursor.b, b_k_major, 8 * j, k_index));
    }

    SHEAF_DEVICE void multiply(const Fragment &fragment) {
#pragma unroll
        for (int i = 0; i < vectors; ++i) {
            const auto [x, y] = fragment.a[i].at;
            const double block[]{x, y, flipped(y, cross_sign_), flipped(x, cross_sign_ ^ sign_bit)};
#pragma unroll
            for (int at = 0; at < 4; ++at)
#pragma unroll
                for (int j = 0; j < blocks; ++j)
                    multiply_add(sums_[j][i] + at % 2 * 2, block[at], fragment.b[j].at[at / 2]);
        }
    }

    static SHEAF_DEVICE constexpr int column_offset(int j) { return j / 2 * 8 + j % 2; }

    // conj(A) B is the conjugate of A conj(B), so A's flag only conjugates the result.
    [[nodiscard]] SHEAF_DEVICE Vec<double> sum(int i, int j) const {
        return {{sums_[j / 2][i][j % 2], flipped(sums_[j / 2][i][2 + j % 2], result_sign_)}};
    }

private:
    uint32_t cross_sign_, result_sign_;
};

} // namespace sheaf::cuda::gemm
