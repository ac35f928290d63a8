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
    case Data::opposed:
        return value * exp2(rint(30 * uniform(k_index, 5)) * (operand.is_b ? -1 : 1));
    case Data::lognormal:
        return copysign(exp(4 * normcdfinv(0.5 + 0.5 * uniform(index, seed + 1))), value);
    case Data::one_nan:
    case Data::one_infinity:
        return operand.is_b || index != 7 ? value : data == Data::one_nan ? NAN : INFINITY;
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

struct DoubleDouble {
    double high = 0, low = 0;

    __device__ void add_product(double left, double right) {
        double product = 0; // in PTX, so that it is not fused with the sum
        asm("mul.rn.f64 %0, %1, %2;" : "=d"(product) : "d"(left), "d"(right));
        const double sum = high + product, taken = sum - high;
        low += fma(left, right, -product) + ((high - (sum - taken)) + (product - taken));
        high = sum;
    }

    [[nodiscard]] __device__ double error_of(double found) const { return found - high - low; }
};

constexpr int column_step = 61;

__global__ void double_error_kernel(sheaf_gemm gemm, int parts, unsigned long long *largest) {
    const int64_t row = blockIdx.x * threads + threadIdx.x,
                  column = int64_t{blockIdx.y} * column_step;
    if (row >= gemm.m)
        return;
    const auto number = [&](const void *matrix, sheaf_strides strides, int64_t down,
                            int64_t across) {
        const double *at = static_cast<const double *>(matrix) +
                           (down * strides.row + across * strides.column) * parts;
        return make_double2(at[0], parts == 2 ? at[1] : 0);
    };
    DoubleDouble real, imaginary;
    double size = 0;
    for (int64_t k_index = 0; k_index < gemm.k; ++k_index) {
        const double2 a = number(gemm.a, gemm.a_strides, row, k_index),
                      b = number(gemm.b, gemm.b_strides, k_index, column);
        real.add_product(a.x, b.x);
        if (parts == 2) {
            real.add_product(-a.y, b.y);
            imaginary.add_product(a.x, b.y);
            imaginary.add_product(a.y, b.x);
        }
        size +=
            parts == 2 ? sqrt((a.x * a.x + a.y * a.y) * (b.x * b.x + b.y * b.y)) : fabs(a.x * b.x);
    }
    const double2 found = number(gemm.c, gemm.c_strides, row, column);
    double error = hypot(real.error_of(found.x), imaginary.error_of(found.y)) / size;
    // Which part of a complex number is infinite and which NaN depends on the order.
    if (!isfinite(size))
        error = (parts == 2         ? !isfinite(found.x + found.y)
                 : isnan(real.high) ? isnan(found.x)
                                    : found.x == real.high)
                    ? 0
                    : INFINITY;
    atomicMax(largest, static_cast<unsigned long long>(
                           __double_as_longlong(isnan(error) ? INFINITY : error)));
}

template <class Launch>
double largest_from(const Launch &launch, cudaStream_t stream) {
    const Buffer<unsigned long long> bits(1, SHEAF_MEMORY_DEVICE);
    double largest = 0;
    check_cuda(cudaMemsetAsync(bits.data(), 0, sizeof largest, stream));
    launch(bits.data());
    check_cuda(cudaGetLastError());
    check_cuda(
        cudaMemcpyAsync(&largest, bits.data(), sizeof largest, cudaMemcpyDeviceToHost, stream));
    check_cuda(cudaStreamSynchronize(stream));
    return largest;
}

} // namespace

void fill_operand(const OperandFill &operand, Data data, cudaStream_t stream) {
    fill_kernel<<<blocks, threads, 0, stream>>>(operand, data);
    check_cuda(cudaGetLastError());
}

double largest_error(const float *found, const double *exact, const double *scales, int parts,
                     int64_t count, cudaStream_t stream) {
    return largest_from(
        [&](unsigned long long *largest) {
            error_kernel<<<blocks, threads, 0, stream>>>(found, exact, scales, parts, count,
                                                         largest);
        },
        stream);
}

double largest_error_of_doubles(const sheaf_gemm &gemm, cudaStream_t stream) {
    const dim3 grid(static_cast<unsigned>((gemm.m - 1) / threads + 1),
                    static_cast<unsigned>((gemm.n - 1) / column_step + 1));
    const int parts = gemm.type == SHEAF_DOUBLE ? 1 : 2;
    return largest_from(
        [&](unsigned long long *largest) {
            double_error_kernel<<<grid, threads, 0, stream>>>(gemm, parts, largest);
        },
        stream);
}

} // namespace sheaf::bench
