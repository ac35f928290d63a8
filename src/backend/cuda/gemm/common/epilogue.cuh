// Scales sums and writes them.
#pragma once

#include "backend/cuda/gemm/common/panel.cuh"

namespace sheaf::cuda::gemm {

// to += scalar * value. A real scalar skips the cross terms, where 0 times infinity would give NaN.
template <int parts, class Real, int count>
SHEAF_DEVICE void add_scaled(Vec<Real> (&to)[count], const Scalar<Real> &scalar,
                             const Vec<Real> (&values)[count]) {
    constexpr int reals = Vec<Real>::reals;
#pragma unroll
    for (int i = 0; i < count * reals; ++i) {
        Real &sum = to[i / reals].at[i % reals];
        sum = fma(scalar.real, values[i / reals].at[i % reals], sum);
    }
    if constexpr (parts == 2)
        if (!scalar.is_real)
#pragma unroll
            for (int i = 0; i < count * reals; ++i) {
                Real &sum = to[i / reals].at[i % reals];
                sum = fma(i % 2 == 0 ? -scalar.imaginary : scalar.imaginary,
                          values[i / reals].at[i % reals ^ 1], sum);
            }
}

// A vector of a target, of which the first `count` elements exist. Unless it is `whole`, they lie
// `step` bytes apart.
template <class Real, int parts, bool whole>
struct OutputVector {
    char *address;
    int64_t step;
    int count;

    [[nodiscard]] SHEAF_DEVICE Vec<Real> read() const {
        Vec<Real> old{};
        if constexpr (whole) {
            load_global(old, address, count > 0);
        } else {
#pragma unroll
            for (int at = 0; at < Vec<Real>::reals; ++at)
                if (at / parts < count)
                    old.at[at] = part(at);
        }
        return old;
    }

    SHEAF_DEVICE void write(const Vec<Real> &value) const {
        if constexpr (whole) {
            store_global(address, value, count > 0);
        } else {
#pragma unroll
            for (int at = 0; at < Vec<Real>::reals; ++at)
                if (at / parts < count)
                    part(at) = value.at[at];
        }
    }

private:
    [[nodiscard]] SHEAF_DEVICE Real &part(int at) const {
        return reinterpret_cast<Real *>(address + at / parts * step)[at % parts];
    }
};

// Updates the places place(0), place(1) and so on. All are read first, so their latencies overlap.
template <int parts, class Real, int count, class Places>
SHEAF_DEVICE void update(const OutputView<Real> &target, const Vec<Real> (&sums)[count],
                         const Places &place) {
    Vec<Real> results[count] = {};
    add_scaled<parts>(results, target.alpha, sums);
    if (!target.beta.is_zero) {
        Vec<Real> old[count];
#pragma unroll
        for (int i = 0; i < count; ++i)
            old[i] = place(i).read();
        add_scaled<parts>(results, target.beta, old);
    }
#pragma unroll
    for (int i = 0; i < count; ++i)
        place(i).write(results[i]);
}

// Storing a vector element by element would fill only part of each sector. So the warp first
// transposes its vectors through shared memory: each lane gets one row, in several columns.
template <class Shape, class Math>
class WarpTransposer {
    using Real = typename Shape::Real;
    static constexpr int width = vector_bytes / Shape::element;
    static constexpr int patch_rows = Math::row_lanes * width;

public:
    static constexpr int column_step = warp_threads / patch_rows * Math::column_spacing;

    SHEAF_DEVICE WarpTransposer(const Math &math, int thread)
        : row(warp_row<Shape>(thread) + thread % patch_rows),
          column(warp_column<Shape>(thread) +
                 thread % warp_threads / patch_rows * Math::column_spacing),
          mine_((math.first_column() - warp_column<Shape>(thread)) / Math::column_spacing *
                    patch_rows +
                math.first_row() - warp_row<Shape>(thread)),
          thread_(thread) {}

    [[nodiscard]] SHEAF_DEVICE Vec<Real> transpose(Vec<Real> vector) const {
        constexpr int parts = Shape::parts, reals = Vec<Real>::reals;
        Real *buffer = buffers() + thread_ / warp_threads * warp_threads * reals;
        __syncwarp(); // every lane has read the previous vectors
        store_shared(buffer + mine_ * parts, vector);
        __syncwarp(); // every lane has stored its vector
#pragma unroll
        for (int at = 0; at < reals; ++at)
            vector.at[at] =
                buffer[(at / parts * warp_threads + thread_ % warp_threads) * parts + at % parts];
        return vector;
    }

    int row, column; // of the first element that this thread gets

private:
    // The multistage kernel is done with its stages, and has no room beside them.
    static SHEAF_DEVICE Real *buffers() {
        if constexpr (Shape::stages > 0 && Shape::producers == 0) {
            return reinterpret_cast<Real *>(stage_memory());
        } else {
            alignas(vector_bytes)
                __shared__ Real own[Shape::consumers * warp_threads * Vec<Real>::reals];
            return own;
        }
    }

    int mine_, thread_;
};

template <class Real>
SHEAF_DEVICE char *corner(const OutputView<Real> &target, const WorkTile &work) {
    return target.data + work.row * target.row_stride + work.column * target.column_stride +
           work.matrix * target.batch_stride;
}

// Updates one vector of C, at this position in the work tile. Its first element is inside C.
template <int parts, class Real>
SHEAF_DEVICE void update_vector(const Params<Real> &params, const WorkTile &work, int row,
                                int column, const Vec<Real> &sum) {
    constexpr int width = Vec<Real>::reals / parts;
    const auto rows = static_cast<int>(lesser<int64_t>(width, params.scheduler.m - work.row - row));
    char *to = corner(params.c, work) + row * params.c.row_stride + column * params.c.column_stride;
    const Vec<Real> sums[]{sum};
    if (params.c.vectors && rows == width)
        update<parts>(params.c, sums,
                      [&](int) { return OutputVector<Real, parts, true>{to, 0, rows}; });
    else
        update<parts>(params.c, sums, [&](int) {
            return OutputVector<Real, parts, false>{to, params.c.row_stride, rows};
        });
}

// All blocks read C at about the same time, so they prefetch it.
template <int rows, int columns, int element, int threads, class Real>
SHEAF_DEVICE void prefetch_tile(const Params<Real> &params, const WorkTile &work, int thread) {
    constexpr int cache_line_bytes = 128, cache_line_rows = cache_line_bytes / element;
    constexpr int cache_lines = rows / cache_line_rows;
    if (work.partial >= 0 || params.c.beta.is_zero)
        return;
    const char *tile = corner(params.c, work);
#pragma unroll 1
    for (auto index = static_cast<unsigned>(thread); index < cache_lines * columns;
         index += threads) {
        const unsigned row = index % cache_lines * cache_line_rows, column = index / cache_lines;
        if (work.row + row < params.scheduler.m && work.column + column < params.scheduler.n)
            prefetch_to_l2(tile + row * params.c.row_stride + column * params.c.column_stride);
    }
}

// Writes as many vectors at a time as fit in registers.
template <class Shape, bool whole_vectors, class Math>
SHEAF_DEVICE void write_tile(const Math &math, const OutputView<typename Shape::Real> &target,
                             char *tile, int rows, int columns, int thread) {
    using Real = typename Shape::Real;
    constexpr bool transposed = !whole_vectors && Shape::element < vector_bytes;
    constexpr int all = Math::vectors * Math::columns;
    constexpr int room = (Shape::blocks == 1 ? 16 : 8) / (whole_vectors ? 1 : 2) / Shape::parts;
    constexpr int group = room < all ? room : all;
    constexpr int column_step = WarpTransposer<Shape, Math>::column_step;
    const WarpTransposer<Shape, Math> transposer(math, thread);
    const int64_t row_stride = whole_vectors ? Shape::element : target.row_stride;
    const int first_row = transposed ? transposer.row : math.first_row();
    const int first_column = transposed ? transposer.column : math.first_column();
    tile += first_row * row_stride + first_column * target.column_stride;
    rows -= first_row;
    columns -= first_column;
    unrolled<0, all / group>([&]<int round>() SHEAF_INLINED {
        Vec<Real> sums[group];
        unrolled<0, group>([&]<int i>() SHEAF_INLINED {
            constexpr int index = round * group + i;
            sums[i] = math.sum(index % Math::vectors, index / Math::vectors);
            if constexpr (transposed)
                sums[i] = transposer.transpose(sums[i]);
        });
        update<Shape::parts>(target, sums, [&](int i) SHEAF_INLINED {
            const int row = Math::row_offset((round * group + i) % Math::vectors);
            const int column = Math::column_offset((round * group + i) / Math::vectors);
            const int left = row < rows ? columns - column : 0;
            return OutputVector<Real, Shape::parts, whole_vectors>{
                tile + column * target.column_stride + row * row_stride,
                column_step * target.column_stride,
                transposed ? (left + column_step - 1) / column_step : left};
        });
    });
}

template <class Shape, class Math>
SHEAF_DEVICE void write_work_tile(const Math &math, const Params<typename Shape::Real> &params,
                                  const WorkTile &work, int thread) {
    constexpr int width = vector_bytes / Shape::element;
    const auto rows = static_cast<int>(lesser<int64_t>(Shape::rows, params.scheduler.m - work.row));
    const auto columns =
        static_cast<int>(lesser<int64_t>(Shape::columns, params.scheduler.n - work.column));
    // Partial sums are scaled too, by one. Storing the accumulators directly would pin them to
    // aligned registers, which causes register bank conflicts with the operands.
    const bool whole = work.partial < 0;
    const auto &target = whole ? params.c : params.partials;
    char *tile = whole ? corner(target, work) : target.data + work.partial * target.batch_stride;
    if (!whole || (target.vectors && rows % width == 0))
        write_tile<Shape, true>(math, target, tile, rows, columns, thread);
    else
        write_tile<Shape, false>(math, target, tile, rows, columns, thread);
}

} // namespace sheaf::cuda::gemm
