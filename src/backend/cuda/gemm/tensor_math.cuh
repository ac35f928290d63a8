// A warp's share of a tile, on the FP64 tensor cores. The interface is FmaMath's.
#pragma once

#include "backend/cuda/gemm/panel.cuh"

namespace sheaf::cuda::gemm {

// Finds a lane's elements of a panel, whichever way it lies. One instruction keeps the cores busy
// for 32 cycles, so the arithmetic on addresses is free, and one kernel serves every transpose.
template <class Panel>
struct Reader {
    int line_step, depth_step, start;

    SHEAF_DEVICE Reader(const Factor &factor, int panel, int first_line, int lane)
        : line_step(Panel::line_step(factor.along_depth)),
          depth_step(Panel::depth_step(factor.along_depth)),
          start(panel + (first_line + lane / 4) * line_step + lane % 4 * depth_step) {}

    template <class Value>
    SHEAF_DEVICE void load(Value &to, uint32_t cursor, int line, int depth) const {
        load_shared(to, cursor + (line * line_step + depth * depth_step));
    }
};

// What the real and the complex form share. An instruction takes 8 rows of C and `span` columns.
template <class Shape, int span>
class TensorMath {
    using A = Panel<Shape, Shape::rows>;
    using B = Panel<Shape, Shape::columns>;

public:
    static constexpr int slice_depth = Shape::slice;
    static constexpr int vectors = Shape::warp_rows / 8;
    static constexpr int blocks = Shape::warp_columns / span;
    static constexpr int columns = 2 * blocks;

    SHEAF_DEVICE TensorMath(const Factor &a, const Factor &b, int thread, int row, int column)
        : a_(a, 0, warp_row<Shape>(thread), thread % warp_threads),
          b_(b, A::bytes, warp_column<Shape>(thread), thread % warp_threads),
          row_(warp_row<Shape>(thread) + row), column_(warp_column<Shape>(thread) + column) {}

    SHEAF_DEVICE void clear() {
#pragma unroll
        for (auto &block : sums_)
#pragma unroll
            for (auto &four : block)
                four[0] = four[1] = four[2] = four[3] = 0;
    }

    [[nodiscard]] SHEAF_DEVICE Cursor start(uint32_t stage) const {
        return {stage + a_.start, stage + b_.start};
    }

    SHEAF_DEVICE void advance(Cursor &cursor, int depth) const {
        cursor.a += depth * a_.depth_step;
        cursor.b += depth * b_.depth_step;
        // Or clang gives each load a counter of its own, and spills.
        asm("" : "+r"(cursor.a), "+r"(cursor.b));
    }

    [[nodiscard]] SHEAF_DEVICE int first_row() const { return row_; }
    [[nodiscard]] SHEAF_DEVICE int first_column() const { return column_; }
    static SHEAF_DEVICE constexpr int row_offset(int i) { return 8 * i; }

protected:
    double sums_[blocks][vectors][4];
    Reader<A> a_;
    Reader<B> b_;

private:
    int row_, column_;
};

// The cores compute the transposed product, so that a thread's sums are neighbours in a column.
template <class Shape>
class RealTensorMath : public TensorMath<Shape, 16> {
    using Base = TensorMath<Shape, 16>;
    using Base::blocks, Base::sums_;

public:
    using Base::vectors, Base::slice_depth;

    struct Slice {
        double a[vectors][slice_depth / 4], b[blocks][slice_depth / 2];
    };

    SHEAF_DEVICE RealTensorMath(const Factor &a, const Factor &b, int thread)
        : Base(a, b, thread, thread % 4 * 2, thread % warp_threads / 4) {}

    SHEAF_DEVICE void load(Slice &slice, Cursor cursor, int depth) const {
#pragma unroll
        for (int j = 0; j < blocks; ++j)
#pragma unroll
            for (int at = 0; at < slice_depth / 2; ++at)
                this->b_.load(slice.b[j][at], cursor.b, 16 * j + at % 2 * 8, depth + at / 2 * 4);
#pragma unroll
        for (int i = 0; i < vectors; ++i)
#pragma unroll
            for (int at = 0; at < slice_depth / 4; ++at)
                this->a_.load(slice.a[i][at], cursor.a, 8 * i, depth + 4 * at);
    }

    SHEAF_DEVICE void multiply(const Slice &slice) {
#pragma unroll
        for (int j = 0; j < blocks; ++j)
#pragma unroll
            for (int i = 0; i < vectors; ++i)
                multiply_add(sums_[j][i], slice.b[j], slice.a[i]);
    }

    static SHEAF_DEVICE constexpr int column_offset(int j) { return 8 * j; }

    [[nodiscard]] SHEAF_DEVICE Vector<double> sum(int i, int j) const {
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
    using Base::vectors, Base::slice_depth;

    struct Slice {
        Vector<double> a[vectors][slice_depth / 4], b[blocks][slice_depth / 4];
    };

    SHEAF_DEVICE ComplexTensorMath(const Factor &a, const Factor &b, int thread)
        : Base(a, b, thread, thread % warp_threads / 4, thread % 4 * 2),
          cross_sign_(a.conjugate == b.conjugate ? sign_bit : 0),
          result_sign_(a.conjugate ? sign_bit : 0) {}

    SHEAF_DEVICE void load(Slice &slice, Cursor cursor, int depth) const {
#pragma unroll
        for (int at = 0; at < slice_depth / 4; ++at) {
#pragma unroll
            for (int i = 0; i < vectors; ++i)
                this->a_.load(slice.a[i][at], cursor.a, 8 * i, depth + 4 * at);
#pragma unroll
            for (int j = 0; j < blocks; ++j)
                this->b_.load(slice.b[j][at], cursor.b, 8 * j, depth + 4 * at);
        }
    }

    SHEAF_DEVICE void multiply(const Slice &slice) {
#pragma unroll
        for (int i = 0; i < vectors; ++i) {
            double left[slice_depth];
#pragma unroll
            for (int at = 0; at < slice_depth / 4; ++at) {
                const Vector<double> &a = slice.a[i][at];
                left[4 * at] = a.at[0];
                left[4 * at + 1] = a.at[1];
                left[4 * at + 2] = flipped(a.at[1], cross_sign_);
                left[4 * at + 3] = flipped(a.at[0], cross_sign_ ^ sign_bit);
            }
#pragma unroll
            for (int j = 0; j < blocks; ++j) {
                double right[slice_depth / 2];
#pragma unroll
                for (int at = 0; at < slice_depth / 2; ++at)
                    right[at] = slice.b[j][at / 2].at[at % 2];
                multiply_add(sums_[j][i], left, right);
            }
        }
    }

    static SHEAF_DEVICE constexpr int column_offset(int j) { return j / 2 * 8 + j % 2; }

    // conj(A) B is the conjugate of A conj(B), so A's flag only turns the result.
    [[nodiscard]] SHEAF_DEVICE Vector<double> sum(int i, int j) const {
        return {{sums_[j / 2][i][j % 2], flipped(sums_[j / 2][i][2 + j % 2], result_sign_)}};
    }

private:
    uint32_t cross_sign_, result_sign_;
};

} // namespace sheaf::cuda::gemm
