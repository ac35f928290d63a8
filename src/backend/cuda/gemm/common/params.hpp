// A GEMM kernel's parameters, and the scheduler that gives a block its work tiles.
#pragma once

#include "backend/cuda/gemm/common/fallback.hpp"
#include "support/divider.hpp"

namespace sheaf::cuda::gemm {

// The most that one copy or one store moves.
constexpr int vector_bytes = 16;

// The widest copy that an operand's strides and alignment allow.
enum class CopyWidth : uint8_t { vector, element, real };

// A or B. As in CUTLASS, `mn` counts the rows of A or the columns of B. Strides are in bytes.
struct OperandView {
    const char *data;
    int64_t mn_stride, k_stride, batch_stride;
    CopyWidth copy_width;
    bool k_major; // k has the smaller stride
    bool conjugate;
};

// The host compares alpha and beta, since an FP64 comparison would stall the tensor cores.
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
    bool vectors; // columns are dense and aligned for vector stores
};

// A tile of C with its range of k: all of k, or one split of it.
struct WorkTile {
    int64_t row, column, matrix;
    int32_t first_k, k;
    int32_t partial; // its index among the partial sums; negative without split-K
};

// The first work tiles cover all of k. The remaining tiles of C are too few to fill the GPU, and
// use split-K. Work tiles that run together have the same range of k and lie in one band of rows (a
// threadblock swizzle), so they share their reads in L2.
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
    OutputView<Real> partials; // a batch of dense tiles, one for each split
    FallbackPredicate predicate;
};

// The second parameter of the direct and the batched kernels.
struct DirectParams {
    Divider<uint32_t> m, n, k; // threads; see DirectThreads
    uint32_t matrices;
    int64_t batch;
    int32_t tile_rows, tile_columns, split_k_size;
    Divider<uint32_t> tiles_across;
    bool k_first, row_major;
    // Of the staged sums, in the order of C. Those of one element are added by 2^sharer_bits
    // threads.
    Divider<uint32_t> line, lines;
    uint32_t sharer_bits;
    uint32_t b_at, c_at; // in the batched kernel's shared memory
};

} // namespace sheaf::cuda::gemm
