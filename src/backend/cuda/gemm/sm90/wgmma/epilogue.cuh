// Writes a warp's sums to C through shared memory, so that the stores are coalesced.
#pragma once

#include "backend/cuda/gemm/common/epilogue.cuh"
#include "backend/cuda/gemm/mixed/split.hpp"
#include "backend/cuda/gemm/sm90/wgmma/params.hpp"

namespace sheaf::cuda::gemm::wgmma {

// Undoes the scales of a split. `column` is the warp's first in the work tile.
template <int count>
SHEAF_DEVICE void unscale(float (&sums)[count], const MainLoopParams &params, const WorkTile &work,
                          int column, int lane) {
    const auto of_matrix = [&](const mixed::Maxima &maxima) {
        return maxima.values + work.matrix * maxima.batch_stride;
    };
    const uint32_t *of_rows = of_matrix(params.a.maxima) + work.row;
    const uint32_t *of_columns = of_matrix(params.b.maxima) + work.column + column + lane / 4;
    using mixed::Scale;
    const Scale column_scales[]{Scale::undoing(of_columns[0]), Scale::undoing(of_columns[8])};
#pragma unroll
    for (int i = 0; i < count; ++i) {
        const int row = (i / 4 * 8 + lane % 4 * 2 + i % 2) >> params.complex_shift;
        sums[i] = (Scale::undoing(of_rows[row]) * column_scales[i / 2 % 2])(sums[i]);
    }
}

class EpilogueBuffer {
public:
    static constexpr int rows = 64; // of reals

    SHEAF_DEVICE EpilogueBuffer(float *memory, int lane) : memory_(memory), lane_(lane) {}

    template <int chunk, int count>
    SHEAF_DEVICE void store(const float (&sums)[count]) const {
#pragma unroll
        for (int i = 0; i < rows / 2; i += 2)
            *reinterpret_cast<float2 *>(at(i / 4 * 8 + lane_ % 4 * 2, i / 2 % 2 * 8 + lane_ / 4)) =
                make_float2(sums[chunk * rows / 2 + i], sums[chunk * rows / 2 + i + 1]);
    }

    // A lane takes vectors down a column, or else elements of one row from neighbouring columns.
    // `to` is where the buffer's corner goes, with so many rows and columns left in the target.
    template <int parts, bool whole_vectors>
    SHEAF_DEVICE void write(const OutputView<float> &target, char *to, int rows_left,
                            int columns_left) const {
        constexpr int reals = Vec<float>::reals, width = reals / parts, group = 4;
        constexpr int column_lanes = rows / reals, lane_rows = rows / parts / warp_threads;
        const int64_t row_stride = whole_vectors ? parts * int{sizeof(float)} : target.row_stride;
#pragma unroll 1
        for (int first = 0; first < warp_columns; first += warp_columns / 2) {
            const auto row = [&](int i) {
                return whole_vectors ? lane_ % column_lanes * width
                                     : lane_ + i % lane_rows * warp_threads;
            };
            const auto column = [&](int i) {
                return first +
                       (whole_vectors ? 2 * i + lane_ / column_lanes : i / lane_rows * width);
            };
            Vec<float> sums[group];
#pragma unroll
            for (int i = 0; i < group; ++i)
                if constexpr (whole_vectors) {
                    load_shared(sums[i], static_cast<uint32_t>(__cvta_generic_to_shared(
                                             at(row(i) * parts, column(i)))));
                } else { // without braces, CUDA 12.0 refuses the pragma
#pragma unroll
                    for (int real = 0; real < reals; ++real)
                        sums[i].at[real] =
                            *at(row(i) * parts + real % parts, column(i) + real / parts);
                }
            update<parts>(target, sums, [&](int i) SHEAF_INLINED {
                return OutputVector<float, parts, whole_vectors>{
                    to + row(i) * row_stride + column(i) * target.column_stride,
                    target.column_stride, row(i) < rows_left ? columns_left - column(i) : 0};
            });
        }
    }

private:
    // An XOR swizzle over four columns avoids bank conflicts.
    [[nodiscard]] SHEAF_DEVICE float *at(int row, int column) const {
        return memory_ + column * rows + (row ^ (column & 3) * 8);
    }

    float *memory_;
    int lane_;
};

// `column` is the warp's first in the work tile.
template <class Shape>
SHEAF_DEVICE void write_sums(const float (&sums)[Shape::sums], const EpilogueBuffer &buffer,
                             const MainLoopParams &params, const WorkTile &work, int column) {
    const Params<float> &common = params.common;
    const int shift = Shape::may_be_complex ? params.complex_shift : 0;
    const auto rows =
        static_cast<int>(lesser<int64_t>(Shape::rows >> shift, common.scheduler.m - work.row));
    const auto columns =
        static_cast<int>(lesser<int64_t>(warp_columns, common.scheduler.n - work.column - column));
    const bool whole = work.partial < 0;
    const OutputView<float> &target = whole ? common.c : common.partials;
    char *to = (whole ? corner(target, work) : target.data + work.partial * target.batch_stride) +
               column * target.column_stride;
    const bool vectors = !whole || (target.vectors && (rows << shift) % Vec<float>::reals == 0);
#pragma unroll 1
    for (int chunk = 0; chunk * EpilogueBuffer::rows < rows << shift; ++chunk) {
        __syncwarp(); // every lane has read the previous chunk
        with_constant<0, Shape::rows / EpilogueBuffer::rows>(
            chunk, [&]<int known>() SHEAF_INLINED { buffer.store<known>(sums); });
        __syncwarp(); // every lane has stored this one
        const int row = chunk * EpilogueBuffer::rows >> shift;
        with_constant<0, Shape::may_be_complex ? 4 : 2>(
            2 * shift + int{vectors}, [&]<int way>() SHEAF_INLINED {
                buffer.write<way / 2 + 1, way % 2 == 1>(target, to + row * target.row_stride,
                                                        rows - row, columns);
            });
    }
}

} // namespace sheaf::cuda::gemm::wgmma
