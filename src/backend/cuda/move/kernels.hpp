// The kernels, as handles for cudaLaunchKernel. Only their own files need the CUDA compiler.
#pragma once

#include "backend/cuda/runtime/driver.hpp"
#include "backend/simt/job.hpp"

#include <array>

namespace sheaf::cuda {

// Takes (simt::Job, simt::Buffers).
const void *move_kernel(int variant);

// Takes (const simt::PlanTile *, const simt::Job *, IndexReport *). It runs every variant up to
// this one.
const void *plan_kernel(int highest_variant);

template <class... Arguments>
void launch(const void *kernel, int64_t blocks, cudaStream_t stream,
            const Arguments &...arguments) {
    std::array<void *, sizeof...(arguments)> pointers{
        const_cast<void *>(static_cast<const void *>(&arguments))...};
    check(cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(blocks)), dim3(simt::block_threads),
                           pointers.data(), 0, stream),
          "cudaLaunchKernel");
}

// CUDA loads a kernel at its first use, which may wait for the device.
inline void preload(const void *kernel) {
    cudaFuncAttributes unused{};
    check(cudaFuncGetAttributes(&unused, kernel), "cudaFuncGetAttributes");
}

} // namespace sheaf::cuda
