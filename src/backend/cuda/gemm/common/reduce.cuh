// The split-K reduction: adds the partial sums in a fixed order, and writes C.
#pragma once

#include "backend/cuda/gemm/common/epilogue.cuh"
#include "backend/cuda/gemm/common/kernels.hpp"

namespace sheaf::cuda::gemm {

// A column of threads shares the splits of one vector, so that a few tiles with many splits still
// keep many loads in flight.
template <class Real, int parts>
__global__ void __launch_bounds__(reduce_threads)
    reduce(const __grid_constant__ Params<Real> params, int tile_rows, int tile_columns) {
    constexpr int reals = Vec<Real>::reals, width = reals / parts;
    __shared__ Real shares[reals][reduce_threads];
    await_earlier_kernel();
    if (params.predicate.skips())
        return;
    const TileScheduler &scheduler = params.scheduler;
    const WorkTile work =
        scheduler.work_tile(scheduler.whole_tiles + blockIdx.y, tile_rows, tile_columns);
    const auto first = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x) * width;
    const int row = first % tile_rows, column = first / tile_rows;
    const bool inside =
        work.row + row < scheduler.m && column < tile_columns && work.column + column < scheduler.n;

    Vec<Real> sum{};
    if (inside) {
        const int64_t tile_bytes = params.partials.batch_stride;
        const char *from =
            params.partials.data + blockIdx.y * tile_bytes + first * params.partials.row_stride;
        constexpr uint32_t together = 4;
        for (uint32_t split = threadIdx.y; split < scheduler.splits;
             split += together * blockDim.y) {
            Vec<Real> terms[together] = {};
#pragma unroll
            for (uint32_t at = 0; at < together; ++at) {
                const uint32_t next = split + at * blockDim.y;
                load_global(terms[at], from + next * scheduler.split_k_tiles.divisor * tile_bytes,
                            next < scheduler.splits);
            }
#pragma unroll
            for (const Vec<Real> &term : terms)
                add_to(sum, term);
        }
    }
#pragma unroll
    for (int at = 0; at < reals; ++at)
        shares[at][threadIdx.y * blockDim.x + threadIdx.x] = sum.at[at];
    __syncthreads(); // the first row reads every row's share
    if (!inside || threadIdx.y != 0)
        return;
    for (unsigned other = 1; other < blockDim.y; ++other)
#pragma unroll
        for (int at = 0; at < reals; ++at)
            sum.at[at] += shares[at][other * blockDim.x + threadIdx.x];

    update_vector<parts>(params, work, row, column, sum);
}

} // namespace sheaf::cuda::gemm
