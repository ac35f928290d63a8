// Scales sums and writes them.
#pragma once

#include "backend/cuda/gemm/ptx.cuh"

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

// Updates a target, one vector of a column at a time. `rows` is how many of them exist from there.
template <class Real, int parts, bool whole_vectors>
struct Writer {
    const Target<Real> &target;

    [[nodiscard]] SHEAF_DEVICE bool reads() const {
        return target.beta[0] != 0 || (parts == 2 && target.beta[1] != 0);
    }

    [[nodiscard]] SHEAF_DEVICE Vector<Real> read(const char *from, int rows) const {
        Vector<Real> old{};
        if constexpr (whole_vectors) {
            if (rows > 0)
                load_global(old, from);
        } else {
#pragma unroll
            for (int at = 0; at < Vector<Real>::reals; ++at)
                if (at / parts < rows)
                    old.at[at] = reinterpret_cast<const Real *>(
                        from + at / parts * target.row_stride)[at % parts];
        }
        return old;
    }

    SHEAF_DEVICE void write(char *to, int rows, const Vector<Real> &sum,
                            const Vector<Real> &old) const {
        Vector<Real> result{};
        add_scaled<parts>(result, target.beta, old);
        add_scaled<parts>(result, target.alpha, sum);
        if constexpr (whole_vectors) {
            if (rows > 0)
                store_global(to, result);
        } else {
#pragma unroll
            for (int at = 0; at < Vector<Real>::reals; ++at)
                if (at / parts < rows)
                    reinterpret_cast<Real *>(to + at / parts * target.row_stride)[at % parts] =
                        result.at[at];
        }
    }
};

template <class Real>
SHEAF_DEVICE char *corner(const Target<Real> &target, const Unit &unit) {
    return target.data + unit.row * target.row_stride + unit.column * target.column_stride +
           unit.matrix * target.batch_stride;
}

// Old values are read a group of columns at a time, so that their latencies overlap.
template <class Shape, bool whole_vectors, class Math>
SHEAF_DEVICE void write_tile(const Math &math, const Target<typename Shape::Real> &target,
                             char *tile, int rows, int columns) {
    using Real = typename Shape::Real;
    constexpr int wanted = (whole_vectors ? 8 : 4) / Math::vectors;
    constexpr int group = wanted < 1 ? 1 : wanted < Math::columns ? wanted : Math::columns;
    const Writer<Real, Shape::parts, whole_vectors> writer{target};
    const int64_t row_stride = whole_vectors ? Shape::element : target.row_stride;
    tile += math.first_row() * row_stride + math.first_column() * target.column_stride;
    rows -= math.first_row();
    columns -= math.first_column();
    const auto place = [&](int i, int j) {
        return tile + Math::column_offset(j) * target.column_stride +
               Math::row_offset(i) * row_stride;
    };
    const auto rows_from = [&](int i, int j) {
        return Math::column_offset(j) < columns ? rows - Math::row_offset(i) : 0;
    };
    unrolled<0, Math::columns / group>([&]<int turn>() SHEAF_INLINED {
        constexpr int first = turn * group;
        Vector<Real> old[group][Math::vectors] = {};
        if (writer.reads())
#pragma unroll
            for (int j = 0; j < group; ++j)
#pragma unroll
                for (int i = 0; i < Math::vectors; ++i)
                    old[j][i] = writer.read(place(i, first + j), rows_from(i, first + j));
#pragma unroll
        for (int j = 0; j < group; ++j)
#pragma unroll
            for (int i = 0; i < Math::vectors; ++i)
                writer.write(place(i, first + j), rows_from(i, first + j), math.sum(i, first + j),
                             old[j][i]);
    });
}

template <class Shape, class Math>
SHEAF_DEVICE void write_unit(const Math &math, const Job<typename Shape::Real> &job,
                             const Unit &unit) {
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
        write_tile<Shape, true>(math, target, tile, rows, columns);
    else
        write_tile<Shape, false>(math, target, tile, rows, columns);
}

} // namespace sheaf::cuda::gemm
