// The tiles that have kernels, and what was measured of them.
#pragma once

#include "backend/product.hpp"

#include <array>
#include <span>

namespace sheaf::cuda::gemm {

struct Tile {
    int rows, columns, depth; // the depth is that of a stage
    int warp_rows, warp_columns;
    int stages;    // 0 for the portable kernel
    int producers; // warps
    int blocks;    // on a multiprocessor
    int turn;      // the depth that the inner loop unrolls

    // Shares of a multiprocessor's peak: with all the blocks that it holds, and with one.
    float speed, speed_alone;
    // What a unit costs beside its products, as a depth.
    float overhead;

    [[nodiscard]] constexpr bool portable() const { return stages == 0; }
};

// The first tile of each precision is the portable one. The speeds are an H100's.
// clang-format off
constexpr std::array s_tiles{
    Tile{128,  64, 16,  32, 32, 0, 0, 2, 16, 0.50F, 0.40F, 32},
    Tile{256, 128, 32, 128, 32, 3, 4, 1,  8, 0.84F, 0.84F, 24},
    Tile{128, 128, 32,  64, 32, 4, 4, 1,  8, 0.80F, 0.80F, 24},
    Tile{ 64,  64, 32,  32, 32, 3, 2, 3,  8, 0.68F, 0.55F, 16},
    Tile{ 32,  32, 32,  32, 16, 3, 1, 6,  8, 0.46F, 0.20F, 8}};
constexpr std::array d_tiles{
    Tile{128,  64,  8,  32, 32, 0, 0, 1,  8, 0.30F, 0.30F, 32},
    Tile{128, 128, 32,  64, 32, 3, 4, 1, 16, 0.90F, 0.90F, 32},
    Tile{128,  64, 16,  32, 32, 6, 4, 1, 16, 0.76F, 0.76F, 24},
    Tile{ 64,  64, 16,  32, 32, 5, 2, 2, 16, 0.62F, 0.55F, 16},
    Tile{ 32,  32, 32,  16, 16, 3, 2, 4, 32, 0.40F, 0.25F, 8}};
constexpr std::array c_tiles{
    Tile{ 64,  64,  8,  32, 16, 0, 0, 2,  8, 0.60F, 0.50F, 16},
    Tile{128, 128, 16,  64, 32, 4, 4, 1,  2, 0.83F, 0.83F, 12},
    Tile{ 64,  64, 16,  32, 32, 4, 2, 2,  8, 0.76F, 0.70F, 8},
    Tile{ 32,  32, 16,  32, 16, 3, 1, 4,  8, 0.65F, 0.25F, 4}};
constexpr std::array z_tiles{
    Tile{ 64,  64,  8,  32, 16, 0, 0, 1,  8, 0.35F, 0.35F, 16},
    Tile{128,  64, 16,  32, 32, 3, 4, 1, 16, 0.92F, 0.92F, 16},
    Tile{ 64,  64, 16,  32, 16, 5, 4, 1, 16, 0.80F, 0.80F, 12},
    Tile{ 32,  32, 16,  16, 16, 3, 2, 3, 16, 0.52F, 0.35F, 4}};
// clang-format on

constexpr std::span<const Tile> tiles_of(Precision precision) {
    return std::array<std::span<const Tile>, 4>{s_tiles, d_tiles, c_tiles,
                                                z_tiles}[static_cast<size_t>(precision)];
}

} // namespace sheaf::cuda::gemm
