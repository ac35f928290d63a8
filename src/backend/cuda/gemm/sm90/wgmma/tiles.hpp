// The tiles of the wgmma kernel.
#pragma once

#include "backend/cuda/gemm/common/architecture.hpp"
#include "backend/cuda/gemm/mixed/format.hpp"

namespace sheaf::cuda::gemm::wgmma {

using mixed::Format, mixed::swizzle_bytes; // a stage holds that much of each row or column

// The rows or columns of a TMA box, and the columns of one warpgroup.
constexpr int tma_box_mn = 64;
constexpr int block_columns = 2 * tma_box_mn;

constexpr int warp_columns = 16, consumer_warps = block_columns / warp_columns;

// The shared memory that is a consumer warp's own: 64 rows of its columns on their way to C, or all
// 128 rows of a split's totals.
SHEAF_HOST_DEVICE constexpr int warp_bytes(Format format) {
    return (format == Format::split ? 128 : 64) * warp_columns * int{sizeof(float)};
}
constexpr int stage_and_warp_bytes = 224 << 10;

// A complex product runs as a real one of twice the rows and twice the k. The blocks of a
// cluster take different columns, and share their copies of A. The speeds are an H100's.
constexpr std::array<Tile, 2> make_tiles(Format format, int parts) {
    const int k = swizzle_bytes / number_bytes(format) / parts;
    const auto tile = [&](const Tile &given) {
        const int ring_bytes = stage_and_warp_bytes - consumer_warps * warp_bytes(format);
        return Tile{.rows = given.rows / parts,
                    .columns = given.cluster * block_columns,
                    .k = k,
                    .warp_rows = given.rows / parts,
                    .warp_columns = warp_columns,
                    .unroll_k = k,
                    .stages = ring_bytes / ((given.rows + block_columns) * swizzle_bytes),
                    .producers = 4,
                    .speed = given.speed,
                    .overhead = given.overhead / static_cast<float>(parts),
                    .cluster = given.cluster,
                    .family = Family::wgmma};
    };
    if (format == Format::split)
        return {tile({.rows = 128, .speed = 3.6F, .overhead = 190, .cluster = 2}),
                tile({.rows = 128, .speed = 3.45F, .overhead = 170})};
    if (format == Format::int8) // at the power limit
        return {tile({.rows = 256, .speed = 5.6F, .overhead = 100, .cluster = 2}), {}};
    if (format == Format::tf32)
        return {tile({.rows = 256, .speed = 5.8F, .overhead = 140, .cluster = 2}),
                tile({.rows = 128, .speed = 4.3F, .overhead = 80})};
    return {tile({.rows = 256, .speed = 11.6F, .overhead = 280, .cluster = 2}),
            tile({.rows = 128, .speed = 8.6F, .overhead = 140})};
}

constexpr std::array real_tiles{make_tiles(Format::float16, 1), make_tiles(Format::bfloat16, 1),
                                make_tiles(Format::tf32, 1), make_tiles(Format::split, 1),
                                make_tiles(Format::int8, 1)};
constexpr std::array complex_tiles{make_tiles(Format::tf32, 2), make_tiles(Format::split, 2)};

constexpr std::span<const Tile> tiles_of(Format format, Precision precision) {
    return is_complex(precision) ? complex_tiles[format == Format::split ? 1 : 0]
                                 : real_tiles[static_cast<size_t>(format)];
}

} // namespace sheaf::cuda::gemm::wgmma
