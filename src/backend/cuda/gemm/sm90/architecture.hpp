// Hopper's description, as measured on an H100. wgmma/tiles.hpp has the wgmma kernel's tiles.
#pragma once

#include "backend/cuda/gemm/portable/architecture.hpp"

namespace sheaf::cuda::gemm {

// clang-format off
inline constexpr auto sm90_s = tiles_for(Family::pipelined, {
    {.rows = 256, .columns = 128, .k = 32, .warp_rows = 128, .warp_columns = 32, .unroll_k = 8,
     .stages = 3, .producers = 4, .speed = 0.81F, .overhead = 18},
    {.rows = 128, .columns = 128, .k = 32, .warp_rows = 64, .warp_columns = 32, .unroll_k = 8,
     .stages = 4, .producers = 4, .speed = 0.76F, .overhead = 15},
    {.rows = 64, .columns = 64, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 8,
     .stages = 3, .producers = 2, .blocks = 3, .speed = 0.66F, .solo_speed = 0.52F, .overhead = 13},
    {.rows = 32, .columns = 32, .k = 32, .warp_rows = 32, .warp_columns = 16, .unroll_k = 8,
     .stages = 3, .producers = 2, .blocks = 5, .speed = 0.44F, .solo_speed = 0.29F, .overhead = 13},
    {.rows = 128, .columns = 32, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 8,
     .stages = 3, .producers = 2, .blocks = 3, .speed = 0.66F, .solo_speed = 0.48F, .overhead = 16},
    {.rows = 128, .columns = 16, .k = 32, .warp_rows = 32, .warp_columns = 16, .unroll_k = 8,
     .stages = 3, .producers = 4, .blocks = 2, .speed = 0.53F, .solo_speed = 0.44F, .overhead = 15}});
inline constexpr auto sm90_d = tiles_for(Family::pipelined, {
    {.rows = 128, .columns = 128, .k = 32, .warp_rows = 32, .warp_columns = 64, .unroll_k = 16,
     .stages = 3, .producers = 4, .speed = 0.93F, .overhead = 23},
    {.rows = 128, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 6, .producers = 4, .speed = 0.88F, .overhead = 18},
    {.rows = 64, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 5, .producers = 2, .blocks = 2, .speed = 0.77F, .solo_speed = 0.51F, .overhead = 11},
    {.rows = 32, .columns = 32, .k = 32, .warp_rows = 16, .warp_columns = 16, .unroll_k = 16,
     .stages = 4, .producers = 2, .blocks = 3, .speed = 0.52F, .solo_speed = 0.24F, .overhead = 19},
    {.rows = 128, .columns = 16, .k = 16, .warp_rows = 32, .warp_columns = 16, .unroll_k = 16,
     .stages = 4, .producers = 4, .blocks = 2, .speed = 0.42F, .solo_speed = 0.42F, .overhead = 9}});
inline constexpr auto sm90_c = tiles_for(Family::pipelined, {
    {.rows = 128, .columns = 128, .k = 16, .warp_rows = 64, .warp_columns = 32, .unroll_k = 2,
     .stages = 4, .producers = 4, .speed = 0.84F, .overhead = 5},
    {.rows = 64, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 8,
     .stages = 4, .producers = 2, .blocks = 2, .speed = 0.76F, .solo_speed = 0.65F, .overhead = 7},
    {.rows = 32, .columns = 32, .k = 16, .warp_rows = 16, .warp_columns = 16, .unroll_k = 8,
     .stages = 3, .producers = 2, .blocks = 4, .speed = 0.61F, .solo_speed = 0.41F, .overhead = 5},
    {.rows = 128, .columns = 32, .k = 16, .warp_rows = 32, .warp_columns = 16, .unroll_k = 8,
     .stages = 4, .producers = 2, .blocks = 2, .speed = 0.70F, .solo_speed = 0.59F, .overhead = 4},
    {.rows = 128, .columns = 8, .k = 16, .warp_rows = 32, .warp_columns = 8, .unroll_k = 8,
     .stages = 4, .producers = 4, .blocks = 2, .speed = 0.53F, .solo_speed = 0.46F, .overhead = 6}});
inline constexpr auto sm90_z = tiles_for(Family::pipelined, {
    {.rows = 128, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 4, .producers = 4, .speed = 0.93F, .overhead = 11},
    {.rows = 64, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 16, .unroll_k = 16,
     .stages = 5, .producers = 4, .speed = 0.85F, .overhead = 10},
    {.rows = 32, .columns = 32, .k = 16, .warp_rows = 16, .warp_columns = 16, .unroll_k = 16,
     .stages = 5, .producers = 4, .blocks = 2, .speed = 0.70F, .solo_speed = 0.58F, .overhead = 10},
    {.rows = 64, .columns = 8, .k = 16, .warp_rows = 16, .warp_columns = 8, .unroll_k = 16,
     .stages = 4, .producers = 4, .blocks = 2, .speed = 0.50F, .solo_speed = 0.43F, .overhead = 12}});
inline constexpr auto sm90_sliced_k_s = tiles_for(Family::sliced_k, {
    {.rows = 32, .columns = 32, .k = 8, .warp_rows = 32, .warp_columns = 32, .unroll_k = 8,
     .speed = 0.39F, .overhead = 110},
    {.rows = 32, .columns = 16, .k = 8, .warp_rows = 32, .warp_columns = 16, .unroll_k = 8,
     .speed = 0.28F, .overhead = 130}});
inline constexpr auto sm90_sliced_k_c = tiles_for(Family::sliced_k, {
    {.rows = 32, .columns = 16, .k = 8, .warp_rows = 32, .warp_columns = 16, .unroll_k = 8,
     .speed = 0.49F, .overhead = 70}});
// clang-format on

inline constexpr Architecture sm90_architecture{
    .rates = h100_rates,
    .portable = portable_architecture.portable,
    .sliced_k = {sm90_sliced_k_s, {}, sm90_sliced_k_c, {}},
    .pipelined = {sm90_s, sm90_d, sm90_c, sm90_z},
    .has_wgmma = true};

} // namespace sheaf::cuda::gemm
