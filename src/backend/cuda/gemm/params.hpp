// What a GEMM kernel is told, and how it finds its share of the work.
#pragma once

#include "backend/cuda/gemm/fallback.hpp"
#include "support/divider.hpp"

namespace sheaf::cuda::gemm {

// The most that one copy or one store moves.
constexpr int vector_bytes = 16;

// What the strides and the alignment of a factor allow a single copy to move.
enum class CopyWidth : uint8_t { vector, element, real };

// A or B. A line is a row of A or a column of B, and the depth runs along k. Strides are in bytes.
struct OperandView {
    const char *data;
    int64_t mn_stride, k_stride, batch_stride;
    CopyWidth copy_width;
    bool k_major; // neighbours in memory lie on one line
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
struct OutputView {
    char *data;
    int64_t row_stride, column_stride, batch_stride;
    Scalar<Real> alpha, beta;
    bool vectors; // columns are dense and aligned for them
};

// A tile of C, or a slice of its depth.
struct WorkTile {
    int64_t row, column, matrix;
    int32_t first_k, k;
    int32_t partial; // its place among the partial sums; negative if it is a whole tile
};

// The first units are whole tiles. The tiles after them, too few to occupy the GPU, are sliced.
// Units that run together have equal depths and lie in a band of rows, so they share their reads.
struct TileScheduler {
    int64_t m, n;
    int32_t k, split_k_size;
    uint32_t work_tiles, whole_tiles, splits;
    uint32_t full_bands;
    Divider<uint32_t> split_k_tiles, matrix_tiles, band_tiles, band_rows, last_band_rows;

    [[nodiscard]] SHEAF_HOST_DEVICE WorkTile work_tile(uint32_t index, int tile_rows,
                                                       int tile_columns) const {
        WorkTile found{0, 0, 0, 0, k, -1};
        uint32_t tile = index;
        if (index >= whole_tiles) {
            const uint32_t split = split_k_tiles.quotient(index - whole_tiles);
            tile -= split * split_k_tiles.divisor;
            found.partial = static_cast<int32_t>(index - whole_tiles);
            found.first_k = static_cast<int32_t>(split) * split_k_size;
            found.k = lesser(split_k_size, k - found.first_k);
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
struct Params {
    TileScheduler scheduler;
    OperandView a, b;
    OutputView<Real> c;
    OutputView<Real> partials; // a batch of dense tiles, one for each slice
    FallbackPredicate predicate;
};

} // namespace sheaf::cuda::gemm
