// The tiles and the kernels of sm_80 for operands that a plan has prepared.
#pragma once

#include "backend/cuda/gemm/common/kernels.hpp"
#include "backend/cuda/gemm/mixed/params.hpp"
#include "backend/cuda/gemm/sm80/architecture.hpp"

namespace sheaf::cuda::gemm::sm80 {

// Repacked halves run in the kernels that read halves in place, and are never slow to copy.
inline constexpr auto repacked_tiles = [] {
    auto tiles = sm80_halves;
    for (Tile &tile : tiles)
        tile.slow_copies = 0;
    return tiles;
}();

// A complex product runs as a real one of twice the rows and twice the k.
template <size_t count>
constexpr std::array<Tile, count> in_complex_numbers(std::array<Tile, count> tiles) {
    for (Tile &tile : tiles) {
        for (int *reals : {&tile.rows, &tile.warp_rows, &tile.k, &tile.unroll_k})
            *reals /= 2;
        tile.overhead /= 2;
    }
    return tiles;
}

inline constexpr auto complex_rounded = in_complex_numbers(sm80_rounded);
inline constexpr auto complex_split = in_complex_numbers(sm80_split);

constexpr std::span<const Tile> tiles_of(mixed::Format format, Precision precision) {
    if (format == mixed::Format::split)
        return is_complex(precision) ? complex_split : sm80_split;
    if (format == mixed::Format::tf32)
        return is_complex(precision) ? complex_rounded : sm80_rounded;
    return repacked_tiles;
}

struct ConvertedParams {
    mixed::Maxima a, b; // if they are split
    int complex_shift;  // from elements to reals
};

// For TF32 or split floats. Each takes Params, whose operands are the copies, and ConvertedParams.
std::span<const GemmKernel> converted_kernels(mixed::Format format);

} // namespace sheaf::cuda::gemm::sm80
