// The parameters and handles of the wgmma kernels.
#pragma once

#include "backend/cuda/gemm/mixed/params.hpp"
#include "backend/cuda/gemm/sm90/wgmma/tiles.hpp"

#include <cuda.h>

namespace sheaf::cuda::gemm::wgmma {

// An operand as TMA sees it: real, with its dense dimension first and its batch last.
struct TmaOperand {
    CUtensorMap map;
    mixed::Maxima maxima; // if it is split
    bool k_major;
    bool batched;
};

struct MainLoopParams {
    TmaOperand a, b;
    Params<float> common; // its own operands are not read
    int complex_shift;    // from elements to reals
};

constexpr int main_threads = 384;
constexpr int main_shared_bytes = stage_and_warp_bytes + 1024; // and the barriers

// It takes MainLoopParams. It traps unless it was compiled for sm_90a.
const void *main_kernel(Format format, size_t tile);

} // namespace sheaf::cuda::gemm::wgmma
