// The description of a GPU that runs only the kernels for every architecture, and that of Turing.
#pragma once

#include "backend/cuda/gemm/direct/tiles.hpp"

namespace sheaf::cuda::gemm {

// clang-format off
inline constexpr auto portable_s = tiles_for(Family::portable, {
    {.rows = 128, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .blocks = 2, .speed = 0.61F, .solo_speed = 0.53F, .overhead = 13}});
inline constexpr auto portable_d = tiles_for(Family::portable, {
    {.rows = 128, .columns = 64, .k = 8, .warp_rows = 32, .warp_columns = 32, .unroll_k = 8,
     .speed = 0.31F, .overhead = 17}});
inline constexpr auto portable_c = tiles_for(Family::portable, {
    {.rows = 64, .columns = 64, .k = 8, .warp_rows = 32, .warp_columns = 16, .unroll_k = 8,
     .blocks = 2, .speed = 0.71F, .solo_speed = 0.69F, .overhead = 7}});
inline constexpr auto portable_z = tiles_for(Family::portable, {
    {.rows = 64, .columns = 64, .k = 8, .warp_rows = 32, .warp_columns = 16, .unroll_k = 8,
     .speed = 0.35F, .overhead = 7}});
// clang-format on

// Its rates are Hopper's.
inline constexpr Architecture portable_architecture{
    .shared_bytes = 48 << 10,
    .rates = hopper_rates,
    .portable = {portable_s, portable_d, portable_c, portable_z},
    .direct = {direct_s, direct_d, direct_d, direct_z},
    .batched = {batched_tiles, batched_tiles, batched_tiles, batched_tiles}};

// From NVIDIA's figures for the T4.
inline constexpr Architecture sm75_architecture = portable_architecture.for_chip(
    75, 64, {1590, {.fp32 = 64, .fp64 = 2}, gigabytes_a_second(320)});

} // namespace sheaf::cuda::gemm
