// The passes of the guard. Their sums have a fixed order, so that every run makes the same choice.
#include "backend/cuda/gemm/emulation/patch.cuh"

namespace sheaf::cuda::gemm::emulation {
namespace {

template <int parts>
__global__ void __launch_bounds__(pass_threads, 2)
    measure(const __grid_constant__ PassParams params) {
    const PatchShare mine(params);
    Sums sums;
    for (int64_t patch = blockIdx.y; patch * patch_k < params.k; patch += gridDim.y) {
        double numbers[PatchShare::values][parts];
        mine.read(numbers, patch);
#pragma unroll
        for (const auto &number : numbers)
            sums.add(number);
    }
    for (int lanes = 1; lanes < PatchShare::lanes; lanes *= 2)
        sums.add(Sums{__shfl_xor_sync(~0U, sums.magnitudes, lanes),
                      __shfl_xor_sync(~0U, sums.squares, lanes)});
    if (mine.exists() && mine.lane == 0)
        params.pieces[blockIdx.y * params.mn_count + mine.mn] = sums;
}

__global__ void __launch_bounds__(pass_threads)
    finish_lines(const __grid_constant__ PassParams params, const __grid_constant__ Moduli moduli) {
    const PatchShare mine(params);
    Sums sums;
    for (int piece = mine.lane; piece < params.piece_count && mine.exists();
         piece += PatchShare::lanes)
        sums.add(params.pieces[piece * params.mn_count + mine.mn]);
    for (int lanes = 1; lanes < PatchShare::lanes; lanes *= 2)
        sums.add(Sums{__shfl_xor_sync(~0U, sums.magnitudes, lanes),
                      __shfl_xor_sync(~0U, sums.squares, lanes)});
    if (!mine.exists())
        return;
    Findings &found = params.header->found;
    const Line line = sums.is_in_range() ? Line::of(sums, params.k) : Line{};
    static_assert(choices < PatchShare::lanes);
    if (mine.lane < choices) {
        auto *largest =
            reinterpret_cast<unsigned long long *>(&found.spacings[params.is_b ? 1 : 0][mine.lane]);
        if (const uint64_t own = bits_of(line.spacing(moduli.radii[mine.lane]));
            own > __ldcg(largest))
            atomicMax(largest, own);
    } else {
        params.lines[mine.mn] = line;
        if (!sums.is_in_range() && !sums.is_zero())
            atomicOr(&found.range.flags, RangeStatistics::abnormal);
    }
}

template <int parts>
__global__ void __launch_bounds__(pass_threads)
    count_steps(const __grid_constant__ PassParams params) {
    if (params.header->found.range.flags != 0)
        return;
    const PatchShare mine(params);
    const Line line = mine.line();
    double numbers[PatchShare::values][parts];
    mine.read(numbers, blockIdx.y);
    uint32_t steps[PatchShare::values];
#pragma unroll
    for (int i = 0; i < PatchShare::values; ++i)
        steps[i] = line.steps(numbers[i]);
    store_low_bytes(mine.place(blockIdx.y), steps);
}

__global__ void __launch_bounds__(warp_threads)
    choose(const __grid_constant__ ChoiceParams params, const __grid_constant__ Moduli moduli) {
    Findings &found = params.header->found;
    double least_sum = 0;
    for (int64_t block = 0; block < params.k_blocks; ++block)
        least_sum += ~params.least_sums[block];
    const int count = moduli_needed(found, least_sum, params.k, moduli.parts, params.most_moduli);
    __syncwarp(); // every lane has read the flags
    const auto index = static_cast<int>(threadIdx.x % warp_threads);
    if (index == 0) {
        found.moduli = count;
        found.range.flags |= count == 0 ? RangeStatistics::abnormal : 0;
    }
    if (index < count)
        add_weights(params.header->table, moduli, count, index);
}

} // namespace

GuardKernels guard_kernels(bool complex) {
    return {handle(complex ? &measure<2> : &measure<1>), handle(&finish_lines),
            handle(complex ? &count_steps<2> : &count_steps<1>), handle(&choose)};
}

} // namespace sheaf::cuda::gemm::emulation
