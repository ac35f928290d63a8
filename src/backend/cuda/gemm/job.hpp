// What a GEMM kernel is told, and how it finds its share of the work.
#pragma once

#include "backend/cuda/gemm/gate.hpp"
#include "support/divider.hpp"

namespace sheaf::cuda::gemm {

// The most that one copy or one store moves.
constexpr int vector_bytes = 16;

// What the strides and the alignment of a factor allow a single copy to move.
enum class Grain : uint8_t { vector, element, real };

// A or B. A line is a row of A or a column of B, and the depth runs along k. Strides are in bytes.
struct Factor {
    const char *data;
    int64_t line_stride, depth_stride, batch_stride;
    Grain grain;
    bool along_depth; // neighbours in memory lie on one line
    bool conjugate;
};

// A comparison of doubles would hold up the tensor cores, so the host makes them.
template <class Real>
struct Scalar {
    Real real, imaginary;
    bool is_zero, is_real;
};

// Where results go: alpha times the sum, plus beta times what was there.
template <class Real>
struct Target {
    char *data;
    int64_t row_stride, column_stride, batch_stride;
    Scalar<Real> alpha, beta;
    bool vectors; // columns are dense and aligned for them
};

// A tile of C, or a slice of its depth.
struct Unit {
    int64_t row, column, matrix;
    int32_t first_depth, depth;
    int32_t partial; // its place among the partial sums; negative if it is a whole tile
};

// The first units are whole tiles. The tiles after them, too few to occupy the GPU, are sliced.
// Units that run together have equal depths and lie in a band of rows, so they share their reads.
struct Schedule {
    int64_t m, n;
    int32_t k, slice_depth;
    uint32_t units, whole_tiles, slices;
    uint32_t full_bands;
    Divider<uint32_t> sliced_tiles, matrix_tiles, band_tiles, band_rows, last_band_rows;

    [[nodiscard]] SHEAF_HOST_DEVICE Unit unit(uint32_t index, int tile_rows,
                                              int tile_columns) const {
        Unit found{0, 0, 0, 0, k, -1};
        uint32_t tile = index;
        if (index >= whole_tiles) {
            const uint32_t slice = sliced_tiles.quotient(index - whole_tiles);
            tile -= slice * sliced_tiles.divisor;
            found.partial = static_cast<int32_t>(index - whole_tiles);
            found.first_depth = static_cast<int32_t>(slice) * slice_depth;
            found.depth = lesser(slice_depth, k - found.first_depth);
        }
        const uint32_t matrix = matrix_tiles.quotient(tile);
        tile -= matrix * matrix_tiles.divisor;
        const uint32_t band = band_tiles.quotient(tile);
        tile -= band * band_tiles.divisor;
        const Divider<uint32_t> rows = band < full_bands ? band_rows : last_band_rows;
        const uint32_t column = rows.quotient(tile);
        found.row = int64_t{band * band_rows.divisor + tile - column * rows.divisor} * tile_rows;
        found.column = int64_t{column} * tile_columns;
        found.matrix = matrix;
        return found;
    }
};

template <class Real>
struct Job {
    Schedule schedule;
    Factor a, b;
    Target<Real> c;
    Target<Real> partials; // a batch of dense tiles, one for each slice
    Gate gate;
};

} // namespace sheaf::cuda::gemm
