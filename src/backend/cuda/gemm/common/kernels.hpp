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

template <class Kernel>
const void *handle(Kernel *kernel) {
    return reinterpret_cast<const void *>(kernel);
}

struct GemmKernels {
    std::array<std::span<const GemmKernel>, 5> of_family; // in the order of its tiles
    const void *reduce; // takes Params, and the tile's rows and columns
};

constexpr int reduce_threads = 256;

// For A and B of this precision. They are in several files, which compile side by side.
template <Precision precision>
GemmKernels kernels();

// These take the place of Hopper's, in the families `pipelined` and `mma`.
template <Precision precision>
std::span<const GemmKernel> sm80_kernels(Family family);

} // namespace sheaf::cuda::gemm
