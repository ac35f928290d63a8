// Hopper's description, as measured on an H100 and an H200. wgmma/tiles.hpp has the wgmma kernel's
// tiles.
#pragma once

#include "backend/cuda/gemm/portable/architecture.hpp"

namespace sheaf::cuda::gemm {

// clang-format off
inline constexpr auto sm90_s = tiles_for(Family::pipelined, {
    {.rows = 256, .columns = 128, .k = 32, .warp_rows = 128, .warp_columns = 32, .unroll_k = 8,
     .stages = 3, .producers = 4, .speed = 0.81F, .overhead = 15, .slow_copies = 0.04F},
    {.rows = 128, .columns = 128, .k = 32, .warp_rows = 64, .warp_columns = 32, .unroll_k = 8,
     .stages = 4, .producers = 4, .speed = 0.76F, .overhead = 17, .slow_copies = 0.05F},
    {.rows = 64, .columns = 64, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 8,
     .stages = 3, .producers = 2, .blocks = 3, .speed = 0.69F, .solo_speed = 0.52F, .overhead = 17,
     .slow_copies = 0.12F},
    {.rows = 32, .columns = 32, .k = 32, .warp_rows = 32, .warp_columns = 16, .unroll_k = 8,
     .stages = 3, .producers = 2, .blocks = 5, .speed = 0.48F, .solo_speed = 0.22F, .overhead = 23,
     .slow_copies = 0.15F},
    {.rows = 128, .columns = 32, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 8,
     .stages = 3, .producers = 2, .blocks = 3, .speed = 0.61F, .solo_speed = 0.47F, .overhead = 14,
     .slow_copies = 0.11F},
    {.rows = 128, .columns = 16, .k = 32, .warp_rows = 32, .warp_columns = 16, .unroll_k = 8,
     .stages = 3, .producers = 4, .blocks = 2, .speed = 0.51F, .solo_speed = 0.47F, .overhead = 12,
     .slow_copies = 0.26F}});
inline constexpr auto sm90_d = tiles_for(Family::pipelined, {
    {.rows = 128, .columns = 128, .k = 32, .warp_rows = 32, .warp_columns = 64, .unroll_k = 16,
     .stages = 3, .producers = 4, .speed = 0.96F, .overhead = 28, .slow_copies = 0.11F},
    {.rows = 128, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 6, .producers = 4, .speed = 0.87F, .overhead = 16, .slow_copies = 0.11F},
    {.rows = 64, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 5, .producers = 2, .blocks = 2, .speed = 0.82F, .solo_speed = 0.49F, .overhead = 17,
     .slow_copies = 0.16F},
    {.rows = 32, .columns = 32, .k = 32, .warp_rows = 16, .warp_columns = 16, .unroll_k = 16,
     .stages = 4, .producers = 2, .blocks = 3, .speed = 0.49F, .solo_speed = 0.20F, .overhead = 24,
     .slow_copies = 0.30F},
    {.rows = 128, .columns = 16, .k = 16, .warp_rows = 32, .warp_columns = 16, .unroll_k = 16,
     .stages = 4, .producers = 4, .blocks = 2, .speed = 0.49F, .solo_speed = 0.40F, .overhead = 12,
     .slow_copies = 0.21F}});
inline constexpr auto sm90_c = tiles_for(Family::pipelined, {
    {.rows = 128, .columns = 128, .k = 16, .warp_rows = 64, .warp_columns = 32, .unroll_k = 2,
     .stages = 4, .producers = 4, .speed = 0.83F, .overhead = 7},
    {.rows = 64, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 8,
     .stages = 4, .producers = 2, .blocks = 2, .speed = 0.75F, .solo_speed = 0.63F, .overhead = 9},
    {.rows = 32, .columns = 32, .k = 16, .warp_rows = 16, .warp_columns = 16, .unroll_k = 8,
     .stages = 3, .producers = 2, .blocks = 4, .speed = 0.63F, .solo_speed = 0.42F, .overhead = 7,
     .slow_copies = 0.03F},
    {.rows = 128, .columns = 32, .k = 16, .warp_rows = 32, .warp_columns = 16, .unroll_k = 8,
     .stages = 4, .producers = 2, .blocks = 2, .speed = 0.68F, .solo_speed = 0.57F, .overhead = 5},
    {.rows = 128, .columns = 8, .k = 16, .warp_rows = 32, .warp_columns = 8, .unroll_k = 8,
     .stages = 4, .producers = 4, .blocks = 2, .speed = 0.52F, .solo_speed = 0.45F, .overhead = 8,
     .slow_copies = 0.06F}});
inline constexpr auto sm90_z = tiles_for(Family::pipelined, {
    {.rows = 128, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 4, .producers = 4, .speed = 0.92F, .overhead = 13},
    {.rows = 64, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 16, .unroll_k = 16,
     .stages = 5, .producers = 4, .speed = 0.87F, .overhead = 11},
    {.rows = 32, .columns = 32, .k = 16, .warp_rows = 16, .warp_columns = 16, .unroll_k = 16,
     .stages = 5, .producers = 4, .blocks = 2, .speed = 0.79F, .solo_speed = 0.55F, .overhead = 11},
    {.rows = 64, .columns = 8, .k = 16, .warp_rows = 16, .warp_columns = 8, .unroll_k = 16,
     .stages = 4, .producers = 4, .blocks = 2, .speed = 0.56F, .solo_speed = 0.42F, .overhead = 10}});
inline constexpr auto sm90_halves = tiles_for(Family::mma, {
    {.rows = 128, .columns = 64, .k = 64, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 4, .producers = 4, .blocks = 2, .speed = 6, .solo_speed = 5, .overhead = 120, .slow_copies = 8},
    {.rows = 32, .columns = 32, .k = 64, .warp_rows = 16, .warp_columns = 16, .unroll_k = 16,
     .stages = 4, .producers = 4, .blocks = 4, .speed = 2, .solo_speed = 0.8F, .overhead = 100, .slow_copies = 5},
    {.rows = 32, .columns = 32, .k = 32, .warp_rows = 32, .warp_columns = 16, .unroll_k = 16,
     .stages = 4, .producers = 2, .blocks = 8, .speed = 2, .solo_speed = 0.5F, .overhead = 60, .slow_copies = 5},
    {.rows = 128, .columns = 32, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 4, .producers = 4, .blocks = 3, .speed = 3.5F, .solo_speed = 2, .overhead = 70, .slow_copies = 6}});
inline constexpr auto sm90_tf32 = tiles_for(Family::mma, {
    {.rows = 128, .columns = 64, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 4, .producers = 4, .blocks = 2, .speed = 3, .solo_speed = 2.5F, .overhead = 60, .slow_copies = 0.4F},
    {.rows = 32, .columns = 32, .k = 32, .warp_rows = 16, .warp_columns = 16, .unroll_k = 16,
     .stages = 4, .producers = 2, .blocks = 5, .speed = 1.1F, .solo_speed = 0.4F, .overhead = 40, .slow_copies = 0.4F},
    {.rows = 128, .columns = 32, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 3, .producers = 4, .blocks = 3, .speed = 1.9F, .solo_speed = 1.3F, .overhead = 40, .slow_copies = 0.4F}});
// clang-format on

inline constexpr Architecture sm90_architecture{.rates = hopper_rates,
                                                .portable = portable_architecture.portable,
                                                .direct = portable_architecture.direct,
                                                .batched = portable_architecture.batched,
                                                .pipelined = {sm90_s, sm90_d, sm90_c, sm90_z},
                                                .mma_of_halves = sm90_halves,
                                                .mma_of_tf32 = sm90_tf32,
                                                .has_wgmma = true};

} // namespace sheaf::cuda::gemm
