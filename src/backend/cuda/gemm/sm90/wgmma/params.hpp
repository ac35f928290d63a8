// The parameters and handles of the wgmma kernels and the conversion passes.
#pragma once

#include "backend/cuda/gemm/common/params.hpp"
#include "backend/cuda/gemm/sm90/wgmma/tiles.hpp"

#include <cuda.h>

namespace sheaf::cuda::gemm::wgmma {

// The magnitude_bits of the maximum of each row of A or column of B, padded to whole tiles.
struct Maxima {
    uint32_t *values;
    int64_t batch_stride;
};

// An operand as TMA sees it: real, with its dense dimension first and its batch last.
struct TmaOperand {
    CUtensorMap map;
    Maxima maxima; // if it is split
    bool k_major;
    bool batched;
};

struct MainLoopParams {
    TmaOperand a, b;
    Params<float> common; // its own operands are not read
    int complex_shift;    // from elements to reals
};

// A float operand and its copy, which is K-major and padded with zeros to whole stages.
struct Conversion {
    OperandView from;
    int32_t mn_count, real_k;
    char *to;
    int64_t mn_pitch, batch_pitch;
    bool doubled; // a complex row of A becomes two: for C's real and imaginary parts
    Maxima maxima;
    uint32_t *zeros; // the count in each row or column, laid out as the maxima
    uint32_t patches;
    Divider<uint32_t> matrix_patches, dense_patches;
};

// A block converts a square patch of reals.
constexpr int patch_side = 64, conversion_threads = 256;

struct ConversionParams {
    Conversion operands[2];
    RangeStatistics *statistics;
    int complex_shift;
};

enum class Pass : uint8_t { measure, split, copy };

// It takes ConversionParams.
const void *conversion_kernel(Pass pass);

constexpr int main_threads = 384;
constexpr int main_shared_bytes = stage_and_warp_bytes + 1024; // and the barriers

// It takes MainLoopParams. It traps unless it was compiled for sm_90a.
const void *main_kernel(Format format, size_t tile);

} // namespace sheaf::cuda::gemm::wgmma
