// The passes that convert float operands, with any strides, into what the main loop reads.
#include "backend/cuda/gemm/common/ptx.cuh"
#include "backend/cuda/gemm/mixed/params.hpp"
#include "backend/cuda/gemm/mixed/split.hpp"

#include <array>

namespace sheaf::cuda::gemm::mixed {
namespace {

// A thread takes this many values of k in one row or column. Four neighbouring lanes take a group.
constexpr int share = 8, group_lanes = group_k / share;
static_assert(conversion_threads == patch_side * group_lanes);

// The odd pitch spreads both rows and columns over the banks.
using Patch = float[patch_side][patch_side + 1];

struct Corner {
    int mn, k_index; // k_index counts reals
    int64_t matrix;
};

// Neighbouring blocks read neighbouring memory.
SHEAF_DEVICE Corner corner_of(const Conversion &operand, uint32_t patch) {
    const uint32_t matrix = operand.matrix_patches.quotient(patch);
    patch -= matrix * operand.matrix_patches.divisor;
    const auto far = static_cast<int>(operand.dense_patches.quotient(patch));
    const auto near = static_cast<int>(patch - far * operand.dense_patches.divisor);
    return {(operand.from.k_major ? far : near) * patch_side,
            (operand.from.k_major ? near : far) * patch_side, matrix};
}

// Elements outside the operand become zero.
SHEAF_DEVICE void read_patch(Patch &patch, const Conversion &operand, const Corner &corner,
                             int shift, int thread) {
    constexpr int step = conversion_threads / patch_side, count = patch_side / step;
    const OperandView &from = operand.from;
    const int mn = from.k_major ? thread / patch_side : (thread >> shift) % patch_side;
    const int k_index = from.k_major ? thread % patch_side
                                     : ((thread >> shift) / patch_side << shift) + (thread & shift);
    const int mn_step = from.k_major ? step : 0, k_step = step - mn_step;
    const int part = k_index & shift;
    const char *address =
        from.data + corner.matrix * from.batch_stride + (corner.mn + mn) * from.mn_stride +
        ((corner.k_index + k_index) >> shift) * from.k_stride + part * int{sizeof(float)};
    const int64_t stride = mn_step * from.mn_stride + (k_step >> shift) * from.k_stride;
    float values[count];
#pragma unroll
    for (int i = 0; i < count; ++i)
        values[i] = corner.mn + mn + i * mn_step < operand.mn_count &&
                            corner.k_index + k_index + i * k_step < operand.real_k
                        ? __ldg(reinterpret_cast<const float *>(address + i * stride))
                        : 0;
#pragma unroll
    for (int i = 0; i < count; ++i)
        patch[mn + i * mn_step][k_index + i * k_step] =
            from.conjugate && part == 1 ? -values[i] : values[i];
}

template <class Combine>
SHEAF_DEVICE uint32_t over_group(uint32_t value, const Combine &combine) {
    for (int lanes = 1; lanes < group_lanes; lanes *= 2)
        value = combine(value, __shfl_xor_sync(~0U, value, lanes));
    return value;
}

SHEAF_DEVICE uint32_t sum_over_group(uint32_t value) {
    return over_group(value, [](uint32_t one, uint32_t other) { return one + other; });
}

// Reads first, to avoid the atomic when many threads have the same value.
SHEAF_DEVICE void raise_to(uint32_t &shared, uint32_t value) {
    if (value > __ldcg(&shared))
        atomicMax(&shared, value);
}

// Scales a thread's values, of which the first `valid` exist. Returns RangeStatistics flags.
SHEAF_DEVICE uint32_t scale_and_classify(float (&values)[share], uint32_t largest, int valid) {
    uint32_t flags = 0, small = 0;
#pragma unroll
    for (int i = 0; i < share; ++i) {
        const uint32_t magnitude = magnitude_bits(values[i]);
        values[i] = Scale::of(scale_exponent(largest))(values[i]);
        flags |= is_zero_or_normal(magnitude) ? 0 : RangeStatistics::abnormal;
        flags |= magnitude != 0 && fabsf(values[i]) < least_exact ? RangeStatistics::lossy : 0;
        small += i < valid && fabsf(values[i]) < least_large ? 1 : 0;
    }
    small = sum_over_group(small);
    // A row or column of zeros has no error.
    return flags | (small > most_small_in_group && largest != 0 ? RangeStatistics::sparse : 0);
}

template <Pass pass>
SHEAF_DEVICE void write_share(char *group, int place, const float (&values)[share]) {
    constexpr int reals = Vec<float>::reals;
    Vec<float> first, second;
#pragma unroll
    for (int i = 0; i < reals; ++i)
        if constexpr (pass == Pass::split) {
            const Halves even = split(values[2 * i]), odd = split(values[2 * i + 1]);
            first.at[i] = real_from(uint32_t{odd.high} << 16 | even.high);
            second.at[i] = real_from(uint32_t{odd.low} << 16 | even.low);
        } else {
            first.at[i] = to_tf32(values[i]);
            second.at[i] = to_tf32(values[reals + i]);
        }
    char *to = group + place * (pass == Pass::split ? 1 : 2) * vector_bytes;
    store_global(to, first, true);
    store_global(to + (pass == Pass::split ? swizzle_bytes / 2 : vector_bytes), second, true);
}

// (x + iy) (u + iv) is (x, -y) . (u, v) + i (y, x) . (u, v).
template <Pass pass>
SHEAF_DEVICE void write_doubled(char *group, int64_t mn_pitch, int place,
                                const float (&values)[share]) {
    float for_real[share], for_imaginary[share];
#pragma unroll
    for (int i = 0; i < share; ++i) {
        for_real[i] = i % 2 == 0 ? values[i] : -values[i];
        for_imaginary[i] = values[i ^ 1];
    }
    write_share<pass>(group, place, for_real);
    write_share<pass>(group + mn_pitch, place, for_imaginary);
}

template <Pass pass>
__global__ void __launch_bounds__(conversion_threads)
    convert(const __grid_constant__ ConversionParams params) {
    __shared__ Patch patch;
    // The measuring pass runs backwards, so that the split pass starts on data that is still in L2.
    const uint32_t index = pass == Pass::measure ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    const bool second = index >= params.operands[0].patches;
    const Conversion &operand = params.operands[second ? 1 : 0];
    const Corner corner = corner_of(operand, index - (second ? params.operands[0].patches : 0));
    const auto thread = static_cast<int>(threadIdx.x);
    const int own_mn = thread / group_lanes, place = thread % group_lanes;
    const int mn = corner.mn + own_mn;
    const int64_t slot = corner.matrix * operand.maxima.batch_stride + mn;
    uint32_t largest = pass == Pass::split ? operand.maxima.values[slot] : 0, flags = 0, zeros = 0;

    read_patch(patch, operand, corner, params.complex_shift, thread);
    __syncthreads(); // the patch is complete
#pragma unroll
    for (int group = 0; group < patch_side; group += group_k) {
        const int k_index = corner.k_index + group,
                  valid = operand.real_k - k_index - place * share;
        float values[share];
#pragma unroll
        for (int i = 0; i < share; ++i) {
            values[i] = patch[own_mn][group + place * share + i];
            if constexpr (pass == Pass::measure) {
                largest = max(largest, magnitude_bits(values[i]));
                zeros += i < valid && values[i] == 0 ? 1 : 0;
            }
        }
        if constexpr (pass == Pass::split)
            flags |= scale_and_classify(values, largest, valid);
        if (pass == Pass::measure || mn >= operand.mn_count || k_index >= operand.real_k)
            continue;
        char *to =
            operand.to + corner.matrix * operand.batch_pitch + k_index * int64_t{sizeof(float)};
        if (operand.doubled)
            write_doubled<pass>(to + 2 * mn * operand.mn_pitch, operand.mn_pitch, place, values);
        else
            write_share<pass>(to + mn * operand.mn_pitch, place, values);
    }

    if constexpr (pass == Pass::measure) {
        largest = over_group(largest, [](uint32_t one, uint32_t other) { return max(one, other); });
        zeros = sum_over_group(zeros);
        if (place == 0)
            atomicMax(&operand.maxima.values[slot], largest);
        if (place == 0 && zeros != 0 && mn < operand.mn_count)
            atomicAdd(&operand.zeros[slot], zeros);
    } else if constexpr (pass == Pass::split) {
        // With less than one group, there may be no large products to outweigh the loss.
        flags |= operand.real_k < group_k ? RangeStatistics::sparse : 0;
        RangeStatistics &found = *params.statistics;
        if (flags != 0 && (flags & ~__ldcg(&found.flags)) != 0)
            atomicOr(&found.flags, flags);
        if (corner.k_index == 0 && place == 0 && largest != 0) {
            raise_to(found.largest_exponents[second ? 1 : 0], largest >> float_fraction_bits);
            raise_to(found.most_zeros[second ? 1 : 0], operand.zeros[slot]);
        }
    }
}

} // namespace

const void *conversion_kernel(Pass pass) {
    constexpr std::array all{&convert<Pass::measure>, &convert<Pass::split>, &convert<Pass::round>};
    return reinterpret_cast<const void *>(all[static_cast<size_t>(pass)]);
}

} // namespace sheaf::cuda::gemm::mixed
