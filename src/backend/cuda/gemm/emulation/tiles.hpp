// The tiles of the INT8 kernels. Their k counts words of four bytes, and a word takes as long as a
// number of TF32 does.
#pragma once

#include "backend/cuda/gemm/sm80/architecture.hpp"
#include "backend/cuda/gemm/sm90/wgmma/tiles.hpp"

namespace sheaf::cuda::gemm::emulation {

constexpr int word_bytes = 4;

constexpr std::span<const Tile> int8_tiles(Generation generation) {
    return generation == Generation::sm90
               ? wgmma::tiles_of(mixed::Format::int8, Precision::s).first(1)
               : std::span<const Tile>(sm80_rounded).first(1);
}

} // namespace sheaf::cuda::gemm::emulation
