// What both INT8 kernels do with their sums.
#pragma once

#include "backend/cuda/gemm/emulation/patch.cuh"

namespace sheaf::cuda::gemm::emulation {

// The host lists the work tiles of every plane that the guard may choose.
SHEAF_DEVICE uint32_t work_tiles_in_use(const TileScheduler &scheduler, const Int8Params &params,
                                        const Moduli &moduli) {
    if (params.least_sum != nullptr)
        return params.found->range.flags == 0 ? scheduler.work_tiles : 0;
    return lesser(scheduler.work_tiles, static_cast<uint32_t>(params.found->moduli * moduli.parts) *
                                            scheduler.matrix_tiles.divisor);
}

// A thread has eight runs of 16 rows. sum(run, row) gives a sum, and corner(run) the run's first
// row and its column in the work tile.
template <class Sum, class Corner>
SHEAF_DEVICE void write_residues(const Int8Params &params, const Moduli &moduli,
                                 const WorkTile &work, const Sum &sum, const Corner &corner) {
    constexpr int runs = 8;
    if (params.least_sum != nullptr) {
        int32_t least = INT32_MAX;
#pragma unroll
        for (int i = 0; i < runs * vector_bytes; ++i)
            least = min(least, sum(i / vector_bytes, i % vector_bytes));
#pragma unroll
        for (int lanes = 1; lanes < warp_threads; lanes *= 2)
            least = min(least, __shfl_xor_sync(~0U, least, lanes));
        if (threadIdx.x % warp_threads == 0)
            atomicMax(params.least_sum, ~static_cast<uint32_t>(least));
        return;
    }
    const ResultPlanes &to = params.to;
    const Modulus &modulus = moduli.each[work.matrix >> (moduli.parts - 1)];
    char *tile = to.data + work.matrix * to.plane_bytes + work.column * to.column_bytes + work.row;
    const auto place = [&](int run) {
        return tile + corner(run).y * to.column_bytes + corner(run).x;
    };
    Vec<float> earlier[runs] = {};
#pragma unroll
    for (int run = 0; run < runs; ++run)
        load_global(earlier[run], place(run), params.adds);
    unrolled<0, runs>([&]<int run>() SHEAF_INLINED {
        uint32_t residues[vector_bytes];
#pragma unroll
        for (int row = 0; row < vector_bytes; ++row)
            residues[row] = residue_of_sum(
                sum(run, row) +
                    static_cast<int8_t>(__float_as_uint(earlier[run].at[row / 4]) >> row % 4 * 8),
                modulus);
        store_low_bytes(place(run), residues);
    });
}

} // namespace sheaf::cuda::gemm::emulation
