// Hopper's description, as measured on an H100 and an H200. wgmma/tiles.hpp has the wgmma kernel's
// tiles.
#pragma once

#include "backend/cuda/gemm/portable/architecture.hpp"

namespace sheaf::cuda::gemm {

// clang-format off
inline constexpr auto sm90_s = tiles_for(Family::pipelined, {
    {.rows = 256, .columns = 128, .k = 32, .warp_rows = 128, .warp_columns = 32, .unroll_k = 8,
     .stages = 3, .producers = 4, .speed = 0.80F, .overhead = 14, .slow_copies = 0.04F},
    {.rows = 128, .columns = 128, .k = 32, .warp_rows = 64, .warp_columns = 32, .unroll_k = 8,
     .stages = 4, .producers = 4, .speed = 0.76F, .overhead = 15, .slow_copies = 0.05F},
    {.rows = 64, .columns = 64, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 8,
     .stages = 3, .producers = 2, .blocks = 3, .speed = 0.67F, .solo_speed = 0.53F, .overhead = 14,
     .slow_copies = 0.09F},
    {.rows = 32, .columns = 32, .k = 32, .warp_rows = 32, .warp_columns = 16, .unroll_k = 8,
     .stages = 3, .producers = 2, .blocks = 5, .speed = 0.48F, .solo_speed = 0.23F, .overhead = 15,
     .slow_copies = 0.16F},
    {.rows = 128, .columns = 32, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 8,
     .stages = 3, .producers = 2, .blocks = 3, .speed = 0.61F, .solo_speed = 0.48F, .overhead = 13,
     .slow_copies = 0.07F},
    {.rows = 128, .columns = 16, .k = 32, .warp_rows = 32, .warp_columns = 16, .unroll_k = 8,
     .stages = 3, .producers = 4, .blocks = 2, .speed = 0.50F, .solo_speed = 0.44F, .overhead = 14,
     .slow_copies = 0.11F}});
inline constexpr auto sm90_d = tiles_for(Family::pipelined, {
    {.rows = 128, .columns = 128, .k = 32, .warp_rows = 32, .warp_columns = 64, .unroll_k = 16,
     .stages = 3, .producers = 4, .speed = 0.94F, .overhead = 20, .slow_copies = 0.15F},
    {.rows = 128, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 6, .producers = 4, .speed = 0.86F, .overhead = 18, .slow_copies = 0.10F},
    {.rows = 64, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 5, .producers = 2, .blocks = 2, .speed = 0.83F, .solo_speed = 0.52F, .overhead = 17,
     .slow_copies = 0.15F},
    {.rows = 32, .columns = 32, .k = 32, .warp_rows = 16, .warp_columns = 16, .unroll_k = 16,
     .stages = 4, .producers = 2, .blocks = 3, .speed = 0.47F, .solo_speed = 0.22F, .overhead = 13,
     .slow_copies = 0.26F},
    {.rows = 128, .columns = 16, .k = 16, .warp_rows = 32, .warp_columns = 16, .unroll_k = 16,
     .stages = 4, .producers = 4, .blocks = 2, .speed = 0.47F, .solo_speed = 0.36F, .overhead = 13,
     .slow_copies = 0.11F}});
inline constexpr auto sm90_c = tiles_for(Family::pipelined, {
    {.rows = 128, .columns = 128, .k = 16, .warp_rows = 64, .warp_columns = 32, .unroll_k = 2,
     .stages = 4, .producers = 4, .speed = 0.82F, .overhead = 7},
    {.rows = 64, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 8,
     .stages = 4, .producers = 2, .blocks = 2, .speed = 0.74F, .solo_speed = 0.63F, .overhead = 10},
    {.rows = 32, .columns = 32, .k = 16, .warp_rows = 16, .warp_columns = 16, .unroll_k = 8,
     .stages = 3, .producers = 2, .blocks = 4, .speed = 0.60F, .solo_speed = 0.48F, .overhead = 5,
     .slow_copies = 0.03F},
    {.rows = 128, .columns = 32, .k = 16, .warp_rows = 32, .warp_columns = 16, .unroll_k = 8,
     .stages = 4, .producers = 2, .blocks = 2, .speed = 0.69F, .solo_speed = 0.60F, .overhead = 5},
    {.rows = 128, .columns = 8, .k = 16, .warp_rows = 32, .warp_columns = 8, .unroll_k = 8,
     .stages = 4, .producers = 4, .blocks = 2, .speed = 0.53F, .solo_speed = 0.47F, .overhead = 7,
     .slow_copies = 0.03F}});
inline constexpr auto sm90_z = tiles_for(Family::pipelined, {
    {.rows = 128, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 4, .producers = 4, .speed = 0.92F, .overhead = 9},
    {.rows = 64, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 16, .unroll_k = 16,
     .stages = 5, .producers = 4, .speed = 0.87F, .overhead = 10},
    {.rows = 32, .columns = 32, .k = 16, .warp_rows = 16, .warp_columns = 16, .unroll_k = 16,
     .stages = 5, .producers = 4, .blocks = 2, .speed = 0.78F, .solo_speed = 0.55F, .overhead = 12},
    {.rows = 64, .columns = 8, .k = 16, .warp_rows = 16, .warp_columns = 8, .unroll_k = 16,
     .stages = 4, .producers = 4, .blocks = 2, .speed = 0.56F, .solo_speed = 0.39F, .overhead = 9}});
inline constexpr auto sm90_halves = tiles_for(Family::mma, {
    {.rows = 128, .columns = 64, .k = 64, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 4, .producers = 4, .blocks = 2, .speed = 4.3F, .solo_speed = 3.3F, .overhead = 114,
     .slow_copies = 2.3F},
    {.rows = 32, .columns = 32, .k = 64, .warp_rows = 16, .warp_columns = 16, .unroll_k = 16,
     .stages = 4, .producers = 4, .blocks = 4, .speed = 1.9F, .solo_speed = 1.1F, .overhead = 109,
     .slow_copies = 1.4F},
    {.rows = 32, .columns = 32, .k = 32, .warp_rows = 32, .warp_columns = 16, .unroll_k = 16,
     .stages = 4, .producers = 2, .blocks = 8, .speed = 2.0F, .solo_speed = 0.47F, .overhead = 56,
     .slow_copies = 1.7F},
    {.rows = 128, .columns = 32, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 4, .producers = 4, .blocks = 3, .speed = 2.9F, .solo_speed = 1.6F, .overhead = 64,
     .slow_copies = 1.9F}});
inline constexpr auto sm90_tf32 = tiles_for(Family::mma, {
    {.rows = 128, .columns = 64, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 4, .producers = 4, .blocks = 2, .speed = 2.2F, .solo_speed = 1.7F, .overhead = 43,
     .slow_copies = 0.67F},
    {.rows = 32, .columns = 32, .k = 32, .warp_rows = 16, .warp_columns = 16, .unroll_k = 16,
     .stages = 4, .producers = 2, .blocks = 5, .speed = 0.9F, .solo_speed = 0.38F, .overhead = 36,
     .slow_copies = 0.63F},
    {.rows = 128, .columns = 32, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 3, .producers = 4, .blocks = 3, .speed = 1.8F, .solo_speed = 1.2F, .overhead = 44,
     .slow_copies = 0.71F}});
// clang-format on

inline constexpr Architecture sm90_architecture{.capability = 90,
                                                .shared_bytes = 227 << 10,
                                                .rates = hopper_rates,
                                                .generation = Generation::sm90,
                                                .portable = portable_architecture.portable,
                                                .direct = portable_architecture.direct,
                                                .batched = portable_architecture.batched,
                                                .pipelined = {sm90_s, sm90_d, sm90_c, sm90_z},
                                                .mma_of_halves = sm90_halves,
                                                .mma_of_tf32 = sm90_tf32};

} // namespace sheaf::cuda::gemm
