// What the wgmma kernels and their conversions are told, and their handles.
#pragma once

#include "backend/cuda/gemm/params.hpp"
#include "backend/cuda/gemm/wgmma/tiles.hpp"

#include <cuda.h>

namespace sheaf::cuda::gemm::wgmma {

// The magnitude_bits of the largest number of each line, padded to whole tiles.
struct Maxima {
    uint32_t *values;
    int64_t batch_stride;
};

// A factor as bulk copies see it: real, with its dense side first and its batch last.
struct TmaOperand {
    CUtensorMap map;
    Maxima maxima; // if it is split
    bool k_major;
    bool batched;
};

struct MainLoopParams {
    TmaOperand a, b;
    Params<float> common; // its own factors are not read
    int complex_shift;    // from elements to reals
};

// A factor of floats, and its copy, whose lines are dense and padded with zeros to whole stages.
struct Conversion {
    OperandView from;
    int32_t mn_count, real_k;
    char *to;
    int64_t mn_pitch, batch_pitch;
    bool doubled; // a complex line becomes those that give the real and the imaginary parts of C
    Maxima maxima;
    uint32_t *zeros; // how many each line has, laid out as the maxima
    uint32_t patches;
    Divider<uint32_t> matrix_patches, dense_patches;
};

// A block converts a patch of so many lines and real depths.
constexpr int patch_side = 64, conversion_threads = 256;

struct ConversionParams {
    Conversion operands[2];
    RangeStatistics *statistics;
    int complex_shift;
};

enum class Pass : uint8_t { measure, split, copy };

// It takes a ConversionJob.
const void *conversion_kernel(Pass pass);

constexpr int main_threads = 384;
constexpr int main_shared_bytes = stage_and_warp_bytes + 1024; // and the barriers

// It takes a MainJob. Without Hopper's instructions it is empty, and allows one thread.
const void *main_kernel(Format format, size_t tile);

} // namespace sheaf::cuda::gemm::wgmma
