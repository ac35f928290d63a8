// The kernels, as handles for cudaLaunchKernel. Only their own files need the CUDA compiler.
#pragma once

#include "backend/cuda/move/access.cuh"
#include "backend/cuda/runtime/driver.hpp"
#include "backend/simt/choose.hpp"

#include <array>

namespace sheaf::cuda {

// Takes (simt::Job, simt::Buffers), or for Kernel::small_strided only the job's small index maps.
const void *move_kernel(int variant);

// Takes (const simt::PlanTile *, const simt::Job *, simt::Buffers), and adds the buffers to each
// tile's own. It runs every variant up to this one.
const void *plan_kernel(int highest_variant);

struct Grid {
    int64_t blocks;
    size_t unused_shared_bytes = 0;
};

template <class... Arguments>
void launch(const void *kernel, Grid grid, cudaStream_t stream, const Arguments &...arguments) {
    std::array<void *, sizeof...(arguments)> pointers{
        const_cast<void *>(static_cast<const void *>(&arguments))...};
    check(cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(grid.blocks)),
                           dim3(simt::block_threads), pointers.data(), grid.unused_shared_bytes,
                           stream),
          "cudaLaunchKernel");
}

// A move in a launch of its own.
void launch_alone(const simt::Launch &move, IndexReport *report, cudaStream_t stream);

// CUDA loads a kernel at its first use, which may wait for the device.
inline void preload(const void *kernel) {
    cudaFuncAttributes unused{};
    check(cudaFuncGetAttributes(&unused, kernel), "cudaFuncGetAttributes");
}

} // namespace sheaf::cuda
