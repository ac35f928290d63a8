// How a block of a plan finds its work: it looks up its tile, then copies that tile's job to shared
// memory.
#pragma once

#include "backend/cuda/move/block.cuh"

namespace sheaf::cuda {

// Only the first `bytes` of the job are copied.
template <uint32_t bytes>
__device__ inline const simt::PlanJob &load_job(const simt::PlanTile &tile, uint32_t number,
                                                const simt::PlanJob *jobs, bool job_for_each_tile) {
    static_assert(bytes % 16 == 0 && bytes / 16 <= simt::block_threads);
    alignas(simt::PlanJob) __shared__ unsigned char job_bytes[sizeof(simt::PlanJob)];
    const auto word_of = [&](uint32_t job) {
        return simt::load<16>(reinterpret_cast<uintptr_t>(jobs + job) + 16 * threadIdx.x);
    };
    if (threadIdx.x < bytes / 16) {
        simt::Word word;
        // With an `else`, the compiler makes one load of the two, which waits for the tile.
        if (job_for_each_tile)
            word = word_of(number);
        if (!job_for_each_tile)
            word = word_of(tile.job);
        simt::Scratch(job_bytes).store<16>(16 * threadIdx.x, word);
    }
    __syncthreads(); // every thread reads the whole job
    return *reinterpret_cast<const simt::PlanJob *>(job_bytes);
}

} // namespace sheaf::cuda
