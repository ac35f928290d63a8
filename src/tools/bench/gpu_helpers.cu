// Random data, comparison, and the CUB peer.
#include "tools/bench/hand_kernels.hpp"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>

#include <bit>
#include <memory>

namespace sheaf::bench {
namespace {

constexpr int blocks = 2048, threads = 256;

template <class Body>
__device__ void for_all(int64_t count, Body body) {
    for (int64_t index = blockIdx.x * threads + threadIdx.x; index < count;
         index += int64_t{blocks} * threads)
        body(index);
}

__device__ uint64_t word_of(uint64_t bits, Fill fill) {
    if (fill == Fill::fractions)
        return static_cast<uint64_t>(__double_as_longlong(static_cast<double>(bits) * 0x1p-54));
    return fill == Fill::whole_doubles
               ? static_cast<uint64_t>(__double_as_longlong(static_cast<double>(bits >> 40)))
               : bits ^ bits >> 32;
}

__global__ void fill_kernel(uint64_t *words, int64_t count, uint64_t seed, Fill fill) {
    for_all(count, [&](int64_t index) {
        uint64_t bits = static_cast<uint64_t>(index) + (seed << 40);
        for (int round = 0; round < 3; ++round)
            bits = (bits ^ bits >> 29) * 0x9E3779B97F4A7C15;
        words[index] = word_of(bits, fill);
    });
}

__global__ void compare_kernel(const uint8_t *a, const uint8_t *b, int64_t bytes, int *differ) {
    for_all(bytes / 8, [&](int64_t word) {
        if (reinterpret_cast<const uint64_t *>(a)[word] !=
            reinterpret_cast<const uint64_t *>(b)[word])
            *differ = 1;
    });
    for_all(bytes % 8, [&](int64_t byte) {
        if (a[bytes - 1 - byte] != b[bytes - 1 - byte])
            *differ = 1;
    });
}

__global__ void apply_kernel(double *targets, const int32_t *keys, const double *sums,
                             const int *count) {
    for_all(*count, [&](int64_t index) { targets[keys[index]] += sums[index]; });
}

__device__ uint64_t nanoseconds() {
    uint64_t now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void busy_kernel(uint64_t duration) {
    for (const uint64_t start = nanoseconds(); nanoseconds() - start < duration;)
        ;
}

struct Add {
    __host__ __device__ double operator()(double a, double b) const { return a + b; }
};

} // namespace

void fill_random(void *memory, int64_t bytes, uint64_t seed, Fill fill, cudaStream_t stream) {
    fill_kernel<<<blocks, threads, 0, stream>>>(static_cast<uint64_t *>(memory), bytes / 8, seed,
                                                fill);
    check_cuda(cudaGetLastError());
}

void keep_busy(int microseconds, cudaStream_t stream) {
    busy_kernel<<<1, 1, 0, stream>>>(uint64_t{1000} * static_cast<unsigned>(microseconds));
    check_cuda(cudaGetLastError());
}

bool same_bytes(const void *a, const void *b, int64_t bytes, cudaStream_t stream) {
    const Buffer<int> flag(1, SHEAF_MEMORY_DEVICE);
    int differ = 0;
    check_cuda(cudaMemsetAsync(flag.data(), 0, sizeof differ, stream));
    compare_kernel<<<blocks, threads, 0, stream>>>(
        static_cast<const uint8_t *>(a), static_cast<const uint8_t *>(b), bytes, flag.data());
    check_cuda(cudaGetLastError());
    check_cuda(
        cudaMemcpyAsync(&differ, flag.data(), sizeof differ, cudaMemcpyDeviceToHost, stream));
    check_cuda(cudaStreamSynchronize(stream));
    return differ == 0;
}

SortAndReduce cub_sum(const int32_t *indices, const double *values, int64_t count, int64_t bound,
                      double *targets) {
    const auto size = static_cast<size_t>(count);
    const auto keys = std::make_shared<Buffer<int32_t>>(2 * size + 1, SHEAF_MEMORY_DEVICE);
    const auto sums = std::make_shared<Buffer<double>>(2 * size, SHEAF_MEMORY_DEVICE);
    const auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(bound - 1)));
    const auto sort = [=](void *space, size_t &bytes, cudaStream_t stream) {
        check_cuda(cub::DeviceRadixSort::SortPairs(space, bytes, indices, keys->data(), values,
                                                   sums->data(), static_cast<int>(count), 0, bits,
                                                   stream));
    };
    const auto reduce = [=](void *space, size_t &bytes, cudaStream_t stream) {
        check_cuda(cub::DeviceReduce::ReduceByKey(
            space, bytes, keys->data(), keys->data() + size, sums->data(), sums->data() + size,
            keys->data() + 2 * size, Add{}, static_cast<int>(count), stream));
    };
    size_t sort_bytes = 0, reduce_bytes = 0;
    sort(nullptr, sort_bytes, nullptr);
    reduce(nullptr, reduce_bytes, nullptr);
    const auto space =
        std::make_shared<Buffer<char>>(std::max(sort_bytes, reduce_bytes), SHEAF_MEMORY_DEVICE);
    return {[=](cudaStream_t stream) {
                size_t bytes = space->size();
                sort(space->data(), bytes, stream);
                reduce(space->data(), bytes, stream);
            },
            [=](cudaStream_t stream) {
                apply_kernel<<<blocks, threads, 0, stream>>>(
                    targets, keys->data() + size, sums->data() + size, keys->data() + 2 * size);
                check_cuda(cudaGetLastError());
            }};
}

} // namespace sheaf::bench
