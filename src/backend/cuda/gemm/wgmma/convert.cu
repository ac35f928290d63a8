// The passes that make factors of floats, with any strides, into what the main loop reads.
#include "backend/cuda/gemm/ptx.cuh"
#include "backend/cuda/gemm/wgmma/job.hpp"
#include "backend/cuda/gemm/wgmma/split.hpp"

namespace sheaf::cuda::gemm::wgmma {
namespace {

// A thread takes so many depths of a line, and four neighbouring lanes a group.
constexpr int share = 8, group_lanes = group_depth / share;
static_assert(conversion_threads == patch_side * group_lanes);

// The odd pitch spreads both rows and columns over the banks.
using Patch = float[patch_side][patch_side + 1];

struct Corner {
    int line, deep; // the depth is in reals
    int64_t matrix;
};

// Neighbouring blocks read neighbouring memory.
SHEAF_DEVICE Corner corner_of(const Conversion &factor, uint32_t patch) {
    const uint32_t matrix = factor.matrix_patches.quotient(patch);
    patch -= matrix * factor.matrix_patches.divisor;
    const auto far = static_cast<int>(factor.dense_patches.quotient(patch));
    const auto near = static_cast<int>(patch - far * factor.dense_patches.divisor);
    return {(factor.from.along_depth ? far : near) * patch_side,
            (factor.from.along_depth ? near : far) * patch_side, matrix};
}

// What lies outside the factor becomes zero.
SHEAF_DEVICE void read_patch(Patch &patch, const Conversion &factor, const Corner &corner,
                             int shift, int thread) {
    constexpr int step = conversion_threads / patch_side, count = patch_side / step;
    const Factor &from = factor.from;
    const int line = from.along_depth ? thread / patch_side : (thread >> shift) % patch_side;
    const int deep = from.along_depth
                         ? thread % patch_side
                         : ((thread >> shift) / patch_side << shift) + (thread & shift);
    const int line_step = from.along_depth ? step : 0, depth_step = step - line_step;
    const int part = deep & shift;
    const char *address =
        from.data + corner.matrix * from.batch_stride + (corner.line + line) * from.line_stride +
        ((corner.deep + deep) >> shift) * from.depth_stride + part * int{sizeof(float)};
    const int64_t stride = line_step * from.line_stride + (depth_step >> shift) * from.depth_stride;
    float values[count];
#pragma unroll
    for (int i = 0; i < count; ++i)
        values[i] = corner.line + line + i * line_step < factor.lines &&
                            corner.deep + deep + i * depth_step < factor.real_depth
                        ? __ldg(reinterpret_cast<const float *>(address + i * stride))
                        : 0;
#pragma unroll
    for (int i = 0; i < count; ++i)
        patch[line + i * line_step][deep + i * depth_step] =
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

// A look first, since all threads may have the same to say.
SHEAF_DEVICE void raise_to(uint32_t &shared, uint32_t value) {
    if (value > __ldcg(&shared))
        atomicMax(&shared, value);
}

// Scales a share, and returns the flags of Findings. Its first `valid` numbers exist.
SHEAF_DEVICE uint32_t scale_and_judge(float (&values)[share], uint32_t largest, int valid) {
    uint32_t flags = 0, light = 0;
#pragma unroll
    for (int i = 0; i < share; ++i) {
        const uint32_t magnitude = magnitude_bits(values[i]);
        values[i] = Scale::of(scale_exponent(largest))(values[i]);
        flags |= is_zero_or_normal(magnitude) ? 0 : Findings::abnormal;
        flags |= magnitude != 0 && fabsf(values[i]) < least_held ? Findings::lossy : 0;
        light += i < valid && fabsf(values[i]) < least_weighty ? 1 : 0;
    }
    light = sum_over_group(light);
    // A line of zeros has no error to outweigh.
    return flags | (light > most_light_in_group && largest != 0 ? Findings::sparse : 0);
}

template <Pass pass>
SHEAF_DEVICE void write_share(char *group, int place, const float (&values)[share]) {
    constexpr int reals = Vector<float>::reals;
    Vector<float> first, second;
#pragma unroll
    for (int i = 0; i < reals; ++i)
        if constexpr (pass == Pass::split) {
            const Halves even = split(values[2 * i]), odd = split(values[2 * i + 1]);
            first.at[i] = real_from(uint32_t{odd.high} << 16 | even.high);
            second.at[i] = real_from(uint32_t{odd.low} << 16 | even.low);
        } else {
            first.at[i] = values[i];
            second.at[i] = values[reals + i];
        }
    char *to = group + place * (pass == Pass::split ? 1 : 2) * vector_bytes;
    store_global(to, first, true);
    store_global(to + (pass == Pass::split ? line_bytes / 2 : vector_bytes), second, true);
}

// (x + iy) (u + iv) is (x, -y) . (u, v) + i (y, x) . (u, v).
template <Pass pass>
SHEAF_DEVICE void write_doubled(char *group, int64_t line_pitch, int place,
                                const float (&values)[share]) {
    float for_real[share], for_imaginary[share];
#pragma unroll
    for (int i = 0; i < share; ++i) {
        for_real[i] = i % 2 == 0 ? values[i] : -values[i];
        for_imaginary[i] = values[i ^ 1];
    }
    write_share<pass>(group, place, for_real);
    write_share<pass>(group + line_pitch, place, for_imaginary);
}

template <Pass pass>
__global__ void __launch_bounds__(conversion_threads)
    convert(const __grid_constant__ ConversionJob job) {
    __shared__ Patch patch;
    // Measuring ends where splitting begins, which finds that part in the cache.
    const uint32_t index = pass == Pass::measure ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    const bool second = index >= job.factors[0].patches;
    const Conversion &factor = job.factors[second ? 1 : 0];
    const Corner corner = corner_of(factor, index - (second ? job.factors[0].patches : 0));
    const auto thread = static_cast<int>(threadIdx.x);
    const int own_line = thread / group_lanes, place = thread % group_lanes;
    const int line = corner.line + own_line;
    const int64_t slot = corner.matrix * factor.maxima.batch_stride + line;
    uint32_t largest = pass == Pass::split ? factor.maxima.of_lines[slot] : 0, flags = 0, zeros = 0;

    read_patch(patch, factor, corner, job.complex_shift, thread);
    __syncthreads(); // the patch is whole
#pragma unroll
    for (int group = 0; group < patch_side; group += group_depth) {
        const int deep = corner.deep + group, valid = factor.real_depth - deep - place * share;
        float values[share];
#pragma unroll
        for (int i = 0; i < share; ++i) {
            values[i] = patch[own_line][group + place * share + i];
            if constexpr (pass == Pass::measure) {
                largest = max(largest, magnitude_bits(values[i]));
                zeros += i < valid && values[i] == 0 ? 1 : 0;
            }
        }
        if constexpr (pass == Pass::split)
            flags |= scale_and_judge(values, largest, valid);
        if (pass == Pass::measure || line >= factor.lines || deep >= factor.real_depth)
            continue;
        char *to = factor.to + corner.matrix * factor.batch_pitch + deep * int64_t{sizeof(float)};
        if (factor.doubled)
            write_doubled<pass>(to + 2 * line * factor.line_pitch, factor.line_pitch, place,
                                values);
        else
            write_share<pass>(to + line * factor.line_pitch, place, values);
    }

    if constexpr (pass == Pass::measure) {
        largest = over_group(largest, [](uint32_t one, uint32_t other) { return max(one, other); });
        zeros = sum_over_group(zeros);
        if (place == 0)
            atomicMax(&factor.maxima.of_lines[slot], largest);
        if (place == 0 && zeros != 0 && line < factor.lines)
            atomicAdd(&factor.zeros[slot], zeros);
    } else if constexpr (pass == Pass::split) {
        // Without a whole group, nothing is sure to outweigh what is lost.
        flags |= factor.real_depth < group_depth ? Findings::sparse : 0;
        Findings &found = *job.findings;
        if (flags != 0 && (flags & ~__ldcg(&found.flags)) != 0)
            atomicOr(&found.flags, flags);
        if (corner.deep == 0 && place == 0 && largest != 0) {
            raise_to(found.largest_exponents[second ? 1 : 0], largest >> float_fraction_bits);
            raise_to(found.most_zeros[second ? 1 : 0], factor.zeros[slot]);
        }
    }
}

} // namespace

const void *conversion_kernel(Pass pass) {
    constexpr std::array all{&convert<Pass::measure>, &convert<Pass::split>, &convert<Pass::copy>};
    return reinterpret_cast<const void *>(all[static_cast<size_t>(pass)]);
}

} // namespace sheaf::cuda::gemm::wgmma
