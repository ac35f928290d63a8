// Scales sums and writes them.
#pragma once

#include "backend/cuda/gemm/panel.cuh"

namespace sheaf::cuda::gemm {

// to += scalar * value. A real scalar does not cross the parts, where 0 times infinity would be
// NaN.
template <int parts, class Real>
SHEAF_DEVICE void add_scaled(Vector<Real> &to, const Real (&scalar)[2], const Vector<Real> &value) {
#pragma unroll
    for (int at = 0; at < Vector<Real>::reals; ++at)
        to.at[at] = fma(scalar[0], value.at[at], to.at[at]);
    if constexpr (parts == 2)
        if (scalar[1] != 0)
#pragma unroll
            for (int at = 0; at < Vector<Real>::reals; ++at)
                to.at[at] = fma(at % 2 == 0 ? -scalar[1] : scalar[1], value.at[at ^ 1], to.at[at]);
}

// Updates a target a vector at a time, of which the first `count` elements exist. Unless they are
// `whole_vectors`, they lie `step` bytes apart.
template <class Real, int parts, bool whole_vectors>
struct Writer {
    const Target<Real> &target;
    int64_t step;

    [[nodiscard]] SHEAF_DEVICE bool reads() const {
        return target.beta[0] != 0 || (parts == 2 && target.beta[1] != 0);
    }

    [[nodiscard]] SHEAF_DEVICE Vector<Real> read(const char *from, int count) const {
        Vector<Real> old{};
        if constexpr (whole_vectors) {
            if (count > 0)
                load_global(old, from);
        } else {
#pragma unroll
            for (int at = 0; at < Vector<Real>::reals; ++at)
                if (at / parts < count)
                    old.at[at] =
                        reinterpret_cast<const Real *>(from + at / parts * step)[at % parts];
        }
        return old;
    }

    SHEAF_DEVICE void write(char *to, int count, const Vector<Real> &sum,
                            const Vector<Real> &old) const {
        Vector<Real> result{};
        add_scaled<parts>(result, target.beta, old);
        add_scaled<parts>(result, target.alpha, sum);
        if constexpr (whole_vectors) {
            if (count > 0)
                store_global(to, result);
        } else {
#pragma unroll
            for (int at = 0; at < Vector<Real>::reals; ++at)
                if (at / parts < count)
                    reinterpret_cast<Real *>(to + at / parts * step)[at % parts] = result.at[at];
        }
    }
};

// A thread that stored its vector piece by piece would fill a part of each sector each time. So a
// warp deals its vectors anew: each lane takes one row of their patch, in several columns.
template <class Shape, class Math>
class Dealer {
    using Real = typename Shape::Real;
    static constexpr int width = vector_bytes / Shape::element;
    static constexpr int patch_rows = Math::row_lanes * width;

public:
    static constexpr int column_step = warp_threads / patch_rows * Math::column_spacing;

    SHEAF_DEVICE Dealer(const Math &math, int thread)
        : row(warp_row<Shape>(thread) + thread % patch_rows),
          column(warp_column<Shape>(thread) +
                 thread % warp_threads / patch_rows * Math::column_spacing),
          mine_((math.first_column() - warp_column<Shape>(thread)) / Math::column_spacing *
                    patch_rows +
                math.first_row() - warp_row<Shape>(thread)),
          thread_(thread) {}

    [[nodiscard]] SHEAF_DEVICE Vector<Real> deal(Vector<Real> vector) const {
        constexpr int parts = Shape::parts, reals = Vector<Real>::reals;
        alignas(vector_bytes) __shared__ Real tables[Shape::consumers][warp_threads * reals];
        Real *table = tables[thread_ / warp_threads];
        __syncwarp(); // the last deal has been picked up
        store_shared(table + mine_ * parts, vector);
        __syncwarp(); // this one is on the table
#pragma unroll
        for (int at = 0; at < reals; ++at)
            vector.at[at] =
                table[(at / parts * warp_threads + thread_ % warp_threads) * parts + at % parts];
        return vector;
    }

    int row, column; // of the first element that this thread gets

private:
    int mine_, thread_;
};

template <class Real>
SHEAF_DEVICE char *corner(const Target<Real> &target, const Unit &unit) {
    return target.data + unit.row * target.row_stride + unit.column * target.column_stride +
           unit.matrix * target.batch_stride;
}

// Old values are read a group of columns at a time, so that their latencies overlap.
template <class Shape, bool whole_vectors, class Math>
SHEAF_DEVICE void write_tile(const Math &math, const Target<typename Shape::Real> &target,
                             char *tile, int rows, int columns, int thread) {
    using Real = typename Shape::Real;
    constexpr bool dealt = !whole_vectors && Shape::element < vector_bytes;
    constexpr int wanted = (Shape::blocks == 1 ? 16 : 8) / (whole_vectors ? 1 : 2) / Math::vectors;
    constexpr int group = wanted < 1 ? 1 : wanted < Math::columns ? wanted : Math::columns;
    constexpr int column_step = Dealer<Shape, Math>::column_step;
    const Dealer<Shape, Math> dealer(math, thread);
    const Writer<Real, Shape::parts, whole_vectors> writer{target,
                                                           column_step * target.column_stride};
    const int64_t row_stride = whole_vectors ? Shape::element : target.row_stride;
    const int first_row = dealt ? dealer.row : math.first_row();
    const int first_column = dealt ? dealer.column : math.first_column();
    tile += first_row * row_stride + first_column * target.column_stride;
    rows -= first_row;
    columns -= first_column;
    const auto place = [&](int i, int j) {
        return tile + Math::column_offset(j) * target.column_stride +
               Math::row_offset(i) * row_stride;
    };
    const auto count = [&](int i, int j) {
        const int left = Math::row_offset(i) < rows ? columns - Math::column_offset(j) : 0;
        return dealt ? (left + column_step - 1) / column_step : left;
    };
    unrolled<0, Math::columns / group>([&]<int turn>() SHEAF_INLINED {
        constexpr int first = turn * group;
        Vector<Real> old[group][Math::vectors] = {};
        if (writer.reads())
#pragma unroll
            for (int j = 0; j < group; ++j)
#pragma unroll
                for (int i = 0; i < Math::vectors; ++i)
                    old[j][i] = writer.read(place(i, first + j), count(i, first + j));
        unrolled<0, group>([&]<int j>() SHEAF_INLINED {
#pragma unroll
            for (int i = 0; i < Math::vectors; ++i) {
                Vector<Real> sum = math.sum(i, first + j);
                if constexpr (dealt)
                    sum = dealer.deal(sum);
                writer.write(place(i, first + j), count(i, first + j), sum, old[j][i]);
            }
        });
    });
}

template <class Shape, class Math>
SHEAF_DEVICE void write_unit(const Math &math, const Job<typename Shape::Real> &job,
                             const Unit &unit, int thread) {
    constexpr int width = vector_bytes / Shape::element;
    const auto rows = static_cast<int>(lesser<int64_t>(Shape::rows, job.schedule.m - unit.row));
    const auto columns =
        static_cast<int>(lesser<int64_t>(Shape::columns, job.schedule.n - unit.column));
    // Slices are scaled too, by one. Sums that were stored as they are would be tied to aligned
    // registers, and so to the banks of their factors.
    const bool whole = unit.partial < 0;
    const auto &target = whole ? job.c : job.partials;
    char *tile = whole ? corner(target, unit) : target.data + unit.partial * target.batch_stride;
    if (!whole || (target.vectors && rows % width == 0))
        write_tile<Shape, true>(math, target, tile, rows, columns, thread);
    else
        write_tile<Shape, false>(math, target, tile, rows, columns, thread);
}

} // namespace sheaf::cuda::gemm
