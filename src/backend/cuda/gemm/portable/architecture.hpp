// The description of every GPU that has none of its own. Its rates and speeds are Hopper's, since
// other GPUs differ from that in scale more than in proportion.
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

inline constexpr Architecture portable_architecture{
    .rates = hopper_rates,
    .portable = {portable_s, portable_d, portable_c, portable_z},
    .direct = {direct_s, direct_d, direct_d, direct_z},
    .batched = {batched_tiles, batched_tiles, batched_tiles, batched_tiles}};

} // namespace sheaf::cuda::gemm
