// The descriptions of the chips that run Ampere's kernels. They share their tiles, whose blocks
// together fit the 100 KiB of the smallest SM.
#pragma once

#include "backend/cuda/gemm/portable/architecture.hpp"

namespace sheaf::cuda::gemm {

// clang-format off
inline constexpr auto sm80_s = tiles_for(Family::pipelined, {
    {.rows = 256, .columns = 128, .k = 8, .warp_rows = 64, .warp_columns = 64, .unroll_k = 8,
     .stages = 4, .speed = 0.79F, .overhead = 32, .slow_copies = 0.04F},
    {.rows = 128, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 3, .blocks = 2, .speed = 0.68F, .solo_speed = 0.66F, .overhead = 18, .slow_copies = 0.1F},
    {.rows = 32, .columns = 32, .k = 16, .warp_rows = 32, .warp_columns = 16, .unroll_k = 16,
     .stages = 3, .blocks = 6, .speed = 0.48F, .solo_speed = 0.18F, .overhead = 12, .slow_copies = 0.1F},
    {.rows = 128, .columns = 16, .k = 16, .warp_rows = 32, .warp_columns = 16, .unroll_k = 16,
     .stages = 3, .blocks = 3, .speed = 0.51F, .solo_speed = 0.34F, .overhead = 12, .slow_copies = 0.1F}});
inline constexpr auto sm80_d = tiles_for(Family::pipelined, {
    {.rows = 128, .columns = 128, .k = 16, .warp_rows = 64, .warp_columns = 32, .unroll_k = 16,
     .stages = 3, .speed = 0.49F, .overhead = 45, .slow_copies = 0.13F},
    {.rows = 64, .columns = 64, .k = 16, .warp_rows = 32, .warp_columns = 32, .unroll_k = 16,
     .stages = 3, .blocks = 2, .speed = 0.47F, .solo_speed = 0.43F, .overhead = 24, .slow_copies = 0.15F},
    {.rows = 32, .columns = 32, .k = 16, .warp_rows = 16, .warp_columns = 16, .unroll_k = 16,
     .stages = 3, .blocks = 4, .speed = 0.42F, .solo_speed = 0.37F, .overhead = 20, .slow_copies = 0.17F},
    {.rows = 64, .columns = 16, .k = 16, .warp_rows = 16, .warp_columns = 16, .unroll_k = 16,
     .stages = 3, .blocks = 3, .speed = 0.4F, .solo_speed = 0.34F, .overhead = 20, .slow_copies = 0.3F}});
inline constexpr auto sm80_c = tiles_for(Family::pipelined, {
    {.rows = 128, .columns = 128, .k = 8, .warp_rows = 64, .warp_columns = 32, .unroll_k = 8,
     .stages = 4, .speed = 0.8F, .overhead = 15, .slow_copies = 0.04F},
    {.rows = 64, .columns = 64, .k = 8, .warp_rows = 32, .warp_columns = 32, .unroll_k = 8,
     .stages = 3, .blocks = 3, .speed = 0.72F, .solo_speed = 0.62F, .overhead = 8, .slow_copies = 0.02F},
    {.rows = 32, .columns = 32, .k = 16, .warp_rows = 16, .warp_columns = 16, .unroll_k = 16,
     .stages = 3, .blocks = 3, .speed = 0.63F, .solo_speed = 0.46F, .overhead = 6, .slow_copies = 0.02F},
    {.rows = 128, .columns = 8, .k = 8, .warp_rows = 32, .warp_columns = 8, .unroll_k = 8,
     .stages = 3, .blocks = 3, .speed = 0.55F, .solo_speed = 0.35F, .overhead = 5, .slow_copies = 0.02F}});
inline constexpr auto sm80_z = tiles_for(Family::pipelined, {
    {.rows = 64, .columns = 64, .k = 8, .warp_rows = 32, .warp_columns = 32, .unroll_k = 8,
     .stages = 3, .blocks = 2, .speed = 0.49F, .solo_speed = 0.46F, .overhead = 8, .slow_copies = 0.1F},
    {.rows = 32, .columns = 32, .k = 8, .warp_rows = 16, .warp_columns = 16, .unroll_k = 8,
     .stages = 3, .blocks = 4, .speed = 0.47F, .solo_speed = 0.42F, .overhead = 8, .slow_copies = 0.1F},
    {.rows = 64, .columns = 8, .k = 8, .warp_rows = 16, .warp_columns = 8, .unroll_k = 8,
     .stages = 3, .blocks = 3, .speed = 0.4F, .solo_speed = 0.3F, .overhead = 12, .slow_copies = 0.4F}});
inline constexpr auto sm80_halves = tiles_for(Family::mma, {
    {.rows = 256, .columns = 128, .k = 32, .warp_rows = 64, .warp_columns = 64, .unroll_k = 32,
     .stages = 4, .speed = 7.5F, .overhead = 340, .slow_copies = 2.5F},
    {.rows = 64, .columns = 64, .k = 64, .warp_rows = 32, .warp_columns = 32, .unroll_k = 64,
     .stages = 3, .blocks = 2, .speed = 5.3F, .solo_speed = 4.4F, .overhead = 230, .slow_copies = 2.5F},
    {.rows = 32, .columns = 32, .k = 64, .warp_rows = 16, .warp_columns = 16, .unroll_k = 64,
     .stages = 3, .blocks = 4, .speed = 2.3F, .solo_speed = 1.5F, .overhead = 120, .slow_copies = 1.9F},
    {.rows = 128, .columns = 32, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 32,
     .stages = 3, .blocks = 3, .speed = 3.8F, .solo_speed = 2.8F, .overhead = 110, .slow_copies = 2.0F}});
inline constexpr auto sm80_tf32 = tiles_for(Family::mma, {
    {.rows = 256, .columns = 128, .k = 16, .warp_rows = 64, .warp_columns = 64, .unroll_k = 16,
     .stages = 4, .speed = 2.9F, .overhead = 145, .slow_copies = 0.6F},
    {.rows = 64, .columns = 64, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 32,
     .stages = 3, .blocks = 2, .speed = 2.0F, .solo_speed = 1.6F, .overhead = 70, .slow_copies = 0.65F},
    {.rows = 32, .columns = 32, .k = 32, .warp_rows = 16, .warp_columns = 16, .unroll_k = 32,
     .stages = 3, .blocks = 4, .speed = 1.1F, .solo_speed = 0.7F, .overhead = 60, .slow_copies = 0.75F}});
// For floats that a conversion pass has rounded to TF32, or split.
inline constexpr auto sm80_rounded = tiles_for(Family::converted, {
    {.rows = 256, .columns = 128, .k = 16, .warp_rows = 64, .warp_columns = 64, .unroll_k = 16,
     .stages = 4, .speed = 3.7F, .overhead = 170},
    {.rows = 128, .columns = 128, .k = 16, .warp_rows = 64, .warp_columns = 64, .unroll_k = 16,
     .stages = 3, .blocks = 2, .speed = 3.5F, .solo_speed = 2.3F, .overhead = 115}});
inline constexpr auto sm80_split = tiles_for(Family::converted, {
    {.rows = 128, .columns = 128, .k = 32, .warp_rows = 32, .warp_columns = 64, .unroll_k = 32,
     .stages = 3, .speed = 2.26F, .overhead = 120},
    {.rows = 64, .columns = 64, .k = 32, .warp_rows = 32, .warp_columns = 32, .unroll_k = 32,
     .stages = 3, .blocks = 2, .speed = 1.5F, .solo_speed = 1.3F, .overhead = 50}});
// clang-format on

// The rates are NVIDIA's for one card of each kind, at its boost clock. The A100 80GB SXM:
inline constexpr Architecture sm80_architecture{
    .capability = 80,
    .shared_bytes = 163 << 10,
    .rates = {1410,
              {.fp32 = 64, .fp64 = 32, .fp64_mma = 64, .fp16_mma = 1024},
              gigabytes_a_second(2039)},
    .generation = Generation::sm80,
    .portable = portable_architecture.portable,
    .direct = portable_architecture.direct,
    .batched = portable_architecture.batched,
    .pipelined = {sm80_s, sm80_d, sm80_c, sm80_z},
    .mma_of_halves = sm80_halves,
    .mma_of_tf32 = sm80_tf32};

// The A40, the L40S and the RTX PRO 6000.
constexpr Throughput with_little_fp64{.fp32 = 128, .fp64 = 2, .fp64_mma = 2, .fp16_mma = 512};
inline constexpr Architecture sm86_architecture =
    sm80_architecture.for_chip(86, 99, {1740, with_little_fp64, gigabytes_a_second(696)});
inline constexpr Architecture sm89_architecture =
    sm80_architecture.for_chip(89, 99, {2520, with_little_fp64, gigabytes_a_second(864)});
inline constexpr Architecture sm120_architecture =
    sm80_architecture.for_chip(120, 99, {2617, with_little_fp64, gigabytes_a_second(1792)});

// The B200. Its published FP16 rate is that of tcgen05, so mma.sync is assumed to have the A100's.
inline constexpr Architecture sm100_architecture = sm80_architecture.for_chip(
    100, 227,
    {1965, {.fp32 = 128, .fp64 = 64, .fp64_mma = 64, .fp16_mma = 1024}, gigabytes_a_second(7700)});

} // namespace sheaf::cuda::gemm
