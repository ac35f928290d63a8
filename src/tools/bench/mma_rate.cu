#include "tools/bench/mma_rate.hpp"

#include <array>

namespace sheaf::bench {
namespace {

// Each warp has a grid of independent sums, as in a GEMM.
constexpr int threads = 256, lefts = 4, rights = 8;

struct Registers {
    uint32_t left[lefts][4], right[rights][2];
};

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
template <Real real>
__device__ void multiply_add(float (&sums)[4], const uint32_t (&left)[4],
                             const uint32_t (&right)[2]) {
#define SHEAF_MMA(shape, type)                                                                     \
    asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, " \
                 "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                   \
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                      \
                 : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]),          \
                   "r"(right[1]))
    if constexpr (real == Real::float16) // NOLINTNEXTLINE(bugprone-branch-clone): the text differs
        SHEAF_MMA("m16n8k16", "f16");
    else if constexpr (real == Real::bfloat16)
        SHEAF_MMA("m16n8k16", "bf16");
    else
        SHEAF_MMA("m16n8k8", "tf32");
#undef SHEAF_MMA
}

template <Real real>
__device__ void multiply_add(double (&sums)[2], const uint32_t (&left)[4],
                             const uint32_t (&right)[2]) {
    const auto as_double = [](const uint32_t *words) {
        return __hiloint2double(static_cast<int>(words[1]), static_cast<int>(words[0]));
    };
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(sums[0]), "+d"(sums[1])
                 : "d"(as_double(left)), "d"(as_double(right)));
}
#endif

template <Real real>
__global__ void __launch_bounds__(threads, 1)
    rate_kernel([[maybe_unused]] const Registers *from, [[maybe_unused]] float *to,
                [[maybe_unused]] int rounds) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
    __trap();
#else
    const Registers mine = from[threadIdx.x];
    std::conditional_t<real == Real::float64, double[2], float[4]> sums[lefts * rights] = {};
    for (int round = 0; round < rounds; ++round)
#pragma unroll
        for (int i = 0; i < lefts * rights; ++i)
            multiply_add<real>(sums[i], mine.left[i / rights], mine.right[i % rights]);
    float total = 0;
#pragma unroll
    for (const auto &some : sums)
        total += static_cast<float>(some[0]);
    to[blockIdx.x * threads + threadIdx.x] = total;
#endif
}

} // namespace

double multiply_in_registers(Real real, double multiply_adds, const void *from, void *to,
                             cudaStream_t stream) {
    constexpr std::array kernels{&rate_kernel<Real::float16>, &rate_kernel<Real::bfloat16>,
                                 &rate_kernel<Real::float32>, &rate_kernel<Real::float64>};
    constexpr std::array of_an_instruction{2048, 2048, 1024, 256};
    const auto which = static_cast<size_t>(real);
    int sms = 0;
    check_cuda(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    const double of_a_round = 1.0 * of_an_instruction[which] * lefts * rights * threads / 32 * sms;
    const auto rounds = static_cast<int>(multiply_adds / of_a_round);
    kernels[which]<<<static_cast<unsigned>(sms), threads, 0, stream>>>(
        static_cast<const Registers *>(from), static_cast<float *>(to), rounds);
    check_cuda(cudaGetLastError());
    return rounds * of_a_round;
}

} // namespace sheaf::bench
