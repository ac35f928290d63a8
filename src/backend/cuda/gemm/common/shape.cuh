// A tile as the constants that device code may name.
#pragma once

#include "backend/cuda/gemm/common/ptx.cuh"
#include "backend/cuda/gemm/direct/tiles.hpp"

namespace sheaf::cuda::gemm {

// `Listed::tile` is the tile. A and B hold numbers of the type `InOperands`.
template <class Listed, class InOperands, bool complex>
class ShapeOf {
    static constexpr Tile tile = Listed::tile;

public:
    using Stored = InOperands;
    using Real = std::conditional_t<sizeof(Stored) == sizeof(double), double, float>;
    static constexpr Family family = tile.family;
    static constexpr int parts = complex ? 2 : 1;
    static constexpr int element = sizeof(Real) * parts;
    static constexpr bool uses_ldmatrix = family == Family::mma || family == Family::converted;
    static constexpr bool tensor_cores =
        uses_ldmatrix || (sizeof(Real) == sizeof(double) && family == Family::pipelined);
    static constexpr int panel_element = uses_ldmatrix ? sizeof(Stored) : element;
    static constexpr int rows = tile.rows, columns = tile.columns, k = tile.k;
    static constexpr int warp_rows = tile.warp_rows, warp_columns = tile.warp_columns;
    static constexpr int stages = tile.stages, producers = tile.producers, blocks = tile.blocks;
    static constexpr int unroll_k = tile.unroll_k;
    static constexpr int consumers =
        is_arranged(family) ? 0 : rows / warp_rows * (columns / warp_columns);
    static constexpr int loaders = producers > 0 ? producers : consumers;
    static constexpr int most_direct_threads = gemm::most_direct_threads(tile);
    static constexpr int threads = (consumers + producers) * warp_threads;
};

} // namespace sheaf::cuda::gemm
