// The tiles that have kernels, and what was measured of them.
#pragma once

#include "backend/product.hpp"

#include <array>
#include <span>

namespace sheaf::cuda::gemm {

struct Tile {
    int rows, columns, k; // k is that of one stage
    int warp_rows, warp_columns;
    int stages;    // 0 for the portable kernel
    int producers; // warps
    int blocks;    // on a multiprocessor
    int unroll_k;  // of the inner loop

    // Shares of a multiprocessor's peak: with all the blocks that it holds, and with one.
    float speed, solo_speed;
    // A work tile's prologue and epilogue, as the k that takes as long.
    float overhead;

    int cluster = 1; // the multiprocessors that share it

    [[nodiscard]] constexpr bool portable() const { return stages == 0; }
};

// The first tile of each precision is the portable one, and the last the thinnest. The speeds are
// an H100's.
// clang-format off
constexpr std::array s_tiles{
    Tile{128,  64, 16,  32, 32, 0, 0, 2, 16, 0.61F, 0.53F, 13},
    Tile{256, 128, 32, 128, 32, 3, 4, 1,  8, 0.81F, 0.81F, 18},
    Tile{128, 128, 32,  64, 32, 4, 4, 1,  8, 0.76F, 0.76F, 15},
    Tile{ 64,  64, 32,  32, 32, 3, 2, 3,  8, 0.66F, 0.52F, 13},
    Tile{ 32,  32, 32,  32, 16, 3, 2, 5,  8, 0.44F, 0.29F, 13},
    Tile{128,  32, 32,  32, 32, 3, 2, 3,  8, 0.66F, 0.48F, 16},
    Tile{128,  16, 32,  32, 16, 3, 4, 2,  8, 0.53F, 0.44F, 15}};
constexpr std::array d_tiles{
    Tile{128,  64,  8,  32, 32, 0, 0, 1,  8, 0.31F, 0.31F, 17},
    Tile{128, 128, 32,  32, 64, 3, 4, 1, 16, 0.93F, 0.93F, 23},
    Tile{128,  64, 16,  32, 32, 6, 4, 1, 16, 0.88F, 0.88F, 18},
    Tile{ 64,  64, 16,  32, 32, 5, 2, 2, 16, 0.77F, 0.51F, 11},
    Tile{ 32,  32, 32,  16, 16, 4, 2, 3, 16, 0.52F, 0.24F, 19},
    Tile{128,  16, 16,  32, 16, 4, 4, 2, 16, 0.42F, 0.42F,  9}};
constexpr std::array c_tiles{
    Tile{ 64,  64,  8,  32, 16, 0, 0, 2,  8, 0.71F, 0.69F,  7},
    Tile{128, 128, 16,  64, 32, 4, 4, 1,  2, 0.84F, 0.84F,  5},
    Tile{ 64,  64, 16,  32, 32, 4, 2, 2,  8, 0.76F, 0.65F,  7},
    Tile{ 32,  32, 16,  16, 16, 3, 2, 4,  8, 0.61F, 0.41F,  5},
    Tile{128,  32, 16,  32, 16, 4, 2, 2,  8, 0.70F, 0.59F,  4},
    Tile{128,   8, 16,  32,  8, 4, 4, 2,  8, 0.53F, 0.46F,  6}};
constexpr std::array z_tiles{
    Tile{ 64,  64,  8,  32, 16, 0, 0, 1,  8, 0.35F, 0.35F,  7},
    Tile{128,  64, 16,  32, 32, 4, 4, 1, 16, 0.93F, 0.93F, 11},
    Tile{ 64,  64, 16,  32, 16, 5, 4, 1, 16, 0.85F, 0.85F, 10},
    Tile{ 32,  32, 16,  16, 16, 5, 4, 2, 16, 0.70F, 0.58F, 10},
    Tile{ 64,   8, 16,  16,  8, 4, 4, 2, 16, 0.50F, 0.43F, 12}};

// The sliced-K kernel's: two for S, and one for C. This many warps share each tile's k.
constexpr int sliced_k_warps = 16;
inline constexpr std::array sliced_k_tiles{
    Tile{ 32,  32,  8,  32, 32, 0, 0, 1,  8, 0.39F, 0.39F, 110},
    Tile{ 32,  16,  8,  32, 16, 0, 0, 1,  8, 0.28F, 0.28F, 130},
    Tile{ 32,  16,  8,  32, 16, 0, 0, 1,  8, 0.49F, 0.49F,  70}};
// clang-format on

constexpr std::span<const Tile> sliced_k_tiles_of(Precision precision) {
    return is_complex(precision) ? std::span<const Tile>(sliced_k_tiles).last(1)
                                 : std::span<const Tile>(sliced_k_tiles).first(2);
}

constexpr std::span<const Tile> tiles_of(Precision precision) {
    return std::array<std::span<const Tile>, 4>{s_tiles, d_tiles, c_tiles,
                                                z_tiles}[static_cast<size_t>(precision)];
}

} // namespace sheaf::cuda::gemm
