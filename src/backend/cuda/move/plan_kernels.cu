// The kernels that run many jobs at once.
#include "backend/cuda/move/kernels.hpp"
#include "backend/cuda/move/plan_block.cuh"

namespace sheaf::cuda {
namespace {

using simt::Kernel;
using simt::Variant;

// Halos need only nests, and run better without the registers and shared memory of the rest.
constexpr int nests_only = Variant::code(Kernel::listed, 1);
constexpr int words_only = Variant::code(Kernel::general, 1);

template <int limit>
__global__ void __launch_bounds__(simt::block_threads, limit == nests_only   ? 8
                                                       : limit == words_only ? 7
                                                                             : 5)
    plan(const simt::PlanTile *tiles, const simt::PlanJob *jobs, const simt::Buffers bases,
         const bool job_for_each_tile) {
    alignas(16)
        __shared__ unsigned char scratch[limit <= words_only ? 1 : simt::most_scratch_bytes];

    const simt::PlanTile tile = tiles[blockIdx.x];
    const simt::PlanJob &planned =
        load_job<sizeof(simt::Job) + sizeof(Selector)>(tile, blockIdx.x, jobs, job_for_each_tile);
    if (simt::Buffers buffers{bases.src + tile.src, bases.dst + tile.dst, bases.report};
        buffers.select(planned.selector))
        simt::run_any_tile<simt::VariantsBelow<limit>>(planned.job, buffers, tile.tile,
                                                       Block(scratch));
}

// The usual large plan. Its blocks are short, so each step before their first load shows.
__global__ void __launch_bounds__(simt::block_threads, 8)
    strided_plan(const simt::PlanTile *tiles, const simt::PlanJob *jobs,
                 const simt::Buffers bases) {
    const simt::PlanTile tile = tiles[blockIdx.x];
    const simt::PlanJob &planned = load_job<sizeof(simt::Job)>(tile, blockIdx.x, jobs, false);
    simt::run_any_tile<simt::VariantsBelow<Variant::widths>>(
        planned.job, {bases.src + tile.src, bases.dst + tile.dst, bases.report}, tile.tile,
        Block(nullptr));
}

struct SmallMover {
    const simt::WordJob<simt::SmallIndexMap> &job;
    const simt::Buffers &buffers;
    uint32_t tile, thread;

    template <int variant>
    SHEAF_HOST_DEVICE void operator()() const {
        simt::move_small_strided<Variant::width(variant)>(job, buffers, tile, thread);
    }
};

__global__ void __launch_bounds__(simt::block_threads)
    small_plan(const __grid_constant__ SmallPlan all, const uintptr_t src, const uintptr_t dst) {
    constexpr int first = static_cast<int>(Kernel::small_strided) * Variant::widths;
    const SmallPlan::Move &move = all.moves[blockIdx.y];
    if (simt::Buffers buffers{src + move.src, dst + move.dst, nullptr};
        buffers.select(move.selector))
        with_constant<first, first + Variant::widths>(
            move.variant, SmallMover{move.job, buffers, blockIdx.x, threadIdx.x});
}

} // namespace

const void *small_plan_kernel() {
    return reinterpret_cast<const void *>(&small_plan);
}

const void *strided_plan_kernel() {
    return reinterpret_cast<const void *>(&strided_plan);
}

const void *plan_kernel(int highest_variant) {
    return reinterpret_cast<const void *>(highest_variant < nests_only ? &plan<nests_only>
                                          : highest_variant < words_only
                                              ? &plan<words_only>
                                              : &plan<Variant::first_extended>);
}

} // namespace sheaf::cuda
