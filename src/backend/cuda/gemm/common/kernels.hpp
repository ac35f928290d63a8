// The GEMM kernels, as handles for cudaLaunchKernel. Only their own files need the CUDA compiler.
#pragma once

#include "backend/cuda/gemm/common/architecture.hpp"

namespace sheaf::cuda::gemm {

// Each takes Params, and a direct kernel DirectParams too.
struct GemmKernel {
    const void *plain;
    const void *one_conjugated; // for when exactly one operand is conjugated
    int threads;
    int shared_bytes;
};

struct GemmKernels {
    std::array<std::span<const GemmKernel>, 4>
        of_family;      // in the order of its tiles, up to pipelined
    const void *reduce; // takes Params, and the tile's rows and columns
};

// A portable or direct kernel of S, for 16-bit operands.
const void *widening_kernel(Precision input, Family family, size_t tile);

// Precision::s stands for TF32.
std::span<const GemmKernel> mma_kernels(Precision input);

constexpr int reduce_threads = 256;

// Each precision has a file of its own, so that they compile side by side.
template <Precision precision>
GemmKernels kernels();

} // namespace sheaf::cuda::gemm
