#include "tools/bench/gemm_data.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace sheaf::bench {
namespace {

constexpr int blocks = 2048, threads = 256;

// From -1 to 1.
__device__ double uniform(int64_t index, uint64_t seed) {
    uint64_t bits = static_cast<uint64_t>(index) + (seed << 40);
    for (int round = 0; round < 3; ++round)
        bits = (bits ^ bits >> 29) * 0x9E3779B97F4A7C15;
    return static_cast<double>(static_cast<int64_t>(bits ^ bits >> 32)) * 0x1p-63;
}

__device__ double number(const OperandFill &operand, Data data, int64_t element, int part) {
    const int64_t mn = operand.is_b ? element / operand.k : element % operand.mn_count;
    const int64_t k_index = operand.is_b ? element % operand.k : element / operand.mn_count;
    const int64_t half = data == Data::cancelling && 2 * k_index >= operand.k ? operand.k / 2 : 0;
    const int64_t index = (mn * operand.k + k_index - half) * operand.parts + part;
    const uint64_t seed = operand.is_b ? 3 : 1;
    const double value = uniform(index, seed);
    switch (data) {
    case Data::signs:
        return value < 0 ? -1 : 1;
    case Data::uniform:
        return value;
    case Data::positive:
        return fabs(value);
    case Data::cancelling:
        return fabs(value) * (operand.is_b && half > 0 ? uniform(index, seed + 1) / 1024 - 1 : 1);
    case Data::graded:
        return copysign(exp2(10 * uniform(index, seed + 1)), value);
    case Data::scaled:
        return value * exp2(50 * uniform(mn, seed + 1));
    default:
        return copysign(exp2(60 * uniform(index, seed + 1)), value);
    }
}

// Returns the value as it was stored.
__device__ double store(const OperandFill &operand, int64_t index, double value) {
    const auto single = static_cast<float>(value);
    switch (operand.real) {
    case Real::float16:
        return __half2float(static_cast<__half *>(operand.memory)[index] = __float2half_rn(single));
    case Real::bfloat16:
        return __bfloat162float(static_cast<__nv_bfloat16 *>(operand.memory)[index] =
                                    __float2bfloat16_rn(single));
    case Real::float32:
        return static_cast<float *>(operand.memory)[index] = single;
    default:
        return static_cast<double *>(operand.memory)[index] = value;
    }
}

__global__ void fill_kernel(OperandFill operand, Data data) {
    for (int64_t element = blockIdx.x * threads + threadIdx.x;
         element < operand.mn_count * operand.k; element += int64_t{blocks} * threads) {
        double squares = 0;
        for (int part = 0; part < operand.parts; ++part) {
            const int64_t index = element * operand.parts + part;
            const double stored = store(operand, index, number(operand, data, element, part));
            squares += stored * stored;
            if (operand.exact != nullptr)
                operand.exact[index] = stored;
        }
        if (operand.exact != nullptr)
            operand.moduli[element] = sqrt(squares);
    }
}

// Doubles that are not negative order as their bits do.
__global__ void error_kernel(const float *found, const double *exact, const double *scales,
                             int parts, int64_t count, unsigned long long *largest) {
    double mine = 0;
    for (int64_t element = blockIdx.x * threads + threadIdx.x; element < count;
         element += int64_t{blocks} * threads) {
        double squares = 0;
        for (int64_t index = element * parts; index < (element + 1) * parts; ++index)
            squares += (found[index] - exact[index]) * (found[index] - exact[index]);
        mine = isnan(squares) ? INFINITY : fmax(mine, sqrt(squares) / scales[element]);
    }
    atomicMax(largest, static_cast<unsigned long long>(__double_as_longlong(mine)));
}

} // namespace

void fill_operand(const OperandFill &operand, Data data, cudaStream_t stream) {
    fill_kernel<<<blocks, threads, 0, stream>>>(operand, data);
    check_cuda(cudaGetLastError());
}

double largest_error(const float *found, const double *exact, const double *scales, int parts,
                     int64_t count, cudaStream_t stream) {
    const Buffer<unsigned long long> bits(1, SHEAF_MEMORY_DEVICE);
    double largest = 0;
    check_cuda(cudaMemsetAsync(bits.data(), 0, sizeof largest, stream));
    error_kernel<<<blocks, threads, 0, stream>>>(found, exact, scales, parts, count, bits.data());
    check_cuda(cudaGetLastError());
    check_cuda(
        cudaMemcpyAsync(&largest, bits.data(), sizeof largest, cudaMemcpyDeviceToHost, stream));
    check_cuda(cudaStreamSynchronize(stream));
    return largest;
}

} // namespace sheaf::bench
