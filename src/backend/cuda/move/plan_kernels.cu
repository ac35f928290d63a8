// The kernels that run many jobs at once. Each block looks up its tile, then its job.
#include "backend/cuda/move/block.cuh"
#include "backend/cuda/move/kernels.hpp"

namespace sheaf::cuda {
namespace {

using simt::Kernel;
using simt::Variant;

// Halos need only nests, and run better without the registers and shared memory of the rest.
constexpr int nests_only = Variant::code(Kernel::listed, 1);
constexpr int words_only = Variant::code(Kernel::small_strided, 1);

template <int limit>
__global__ void __launch_bounds__(simt::block_threads, limit == nests_only   ? 8
                                                       : limit == words_only ? 7
                                                                             : 5)
    plan(const simt::PlanTile *tiles, const simt::Job *jobs, const simt::Buffers bases) {
    constexpr uint32_t job_words = sizeof(simt::Job) / 16;
    static_assert(job_words <= simt::block_threads);
    __shared__ simt::Job job;
    alignas(16)
        __shared__ unsigned char scratch[limit <= words_only ? 1 : simt::most_scratch_bytes];

    const simt::PlanTile tile = tiles[blockIdx.x];
    if (threadIdx.x < job_words)
        simt::Scratch(&job).store<16>(
            16 * threadIdx.x,
            simt::load<16>(reinterpret_cast<uintptr_t>(jobs + tile.job) + 16 * threadIdx.x));
    __syncthreads(); // every thread reads the whole job
    simt::run_any_tile<limit>(job, {bases.src + tile.src, bases.dst + tile.dst, bases.report},
                              static_cast<uint32_t>(tile.tile), Block(scratch));
}

} // namespace

const void *plan_kernel(int highest_variant) {
    return reinterpret_cast<const void *>(highest_variant < nests_only   ? &plan<nests_only>
                                          : highest_variant < words_only ? &plan<words_only>
                                                                         : &plan<Variant::limit>);
}

} // namespace sheaf::cuda
