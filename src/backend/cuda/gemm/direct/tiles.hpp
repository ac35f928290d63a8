// The tiles of the direct and the batched kernels. Each is the part of C that one thread sums; the
// host arranges the threads of a block for each product.
#pragma once

#include "backend/cuda/gemm/common/architecture.hpp"

namespace sheaf::cuda::gemm {

// clang-format off
inline constexpr auto direct_s = tiles_for(Family::direct, {
    {.rows = 1, .columns = 1, .unroll_k = 8, .blocks = 1}, {.rows = 4, .columns = 1, .unroll_k = 4, .blocks = 4},
    {.rows = 2, .columns = 2, .unroll_k = 4, .blocks = 4}, {.rows = 4, .columns = 4, .unroll_k = 2, .blocks = 3}});
inline constexpr auto direct_d = tiles_for(Family::direct, { // and C
    {.rows = 1, .columns = 1, .unroll_k = 8, .blocks = 1}, {.rows = 4, .columns = 1, .unroll_k = 4, .blocks = 3},
    {.rows = 2, .columns = 2, .unroll_k = 4, .blocks = 3}, {.rows = 4, .columns = 4, .unroll_k = 2, .blocks = 2}});
inline constexpr auto direct_z = tiles_for(Family::direct, {
    {.rows = 1, .columns = 1, .unroll_k = 4, .blocks = 1}, {.rows = 4, .columns = 1, .unroll_k = 2, .blocks = 3},
    {.rows = 2, .columns = 2, .unroll_k = 2, .blocks = 3}, {.rows = 4, .columns = 2, .unroll_k = 2, .blocks = 2}});
inline constexpr auto batched_tiles = tiles_for(Family::batched, {
    {.rows = 2, .columns = 2, .unroll_k = 2, .blocks = 4}, {.rows = 3, .columns = 3, .unroll_k = 2, .blocks = 3},
    {.rows = 4, .columns = 4, .unroll_k = 2, .blocks = 2}});
// clang-format on

// Registers and shared memory set this limit.
constexpr int most_direct_threads(const Tile &tile) {
    return tile.rows * tile.columns == 1 ? 1024 : 256;
}

// How many threads of a block lie along each axis.
struct DirectThreads {
    int m = 1, n = 1, k = 1, matrices = 1;
    bool k_first = false; // neighbouring threads differ in k. Otherwise the order is as above

    [[nodiscard]] constexpr int in_whole_warps() const {
        return (m * n * k * matrices + 31) / 32 * 32;
    }
};

constexpr Tile tile_of_block(Tile tile, const DirectThreads &threads, int64_t m) {
    tile.rows *= threads.m;
    tile.columns *= threads.n;
    tile.k = tile.unroll_k * threads.k;
    tile.matrices = threads.matrices;
    if (tile.rows >= m) // the split-K reduction reads whole vectors
        tile.rows = (tile.rows + 3) / 4 * 4;
    return tile;
}

} // namespace sheaf::cuda::gemm
