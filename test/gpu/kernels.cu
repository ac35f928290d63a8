// The tests' own kernels, which fixture.hpp declares.
#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace sheaf::test {
namespace {

constexpr int blocks = 2048, threads = 256;

void check(cudaError_t error) {
    if (error != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(error));
}

__device__ uint64_t nanoseconds() {
    uint64_t now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void slow_kernel(int64_t *values, int64_t count, int64_t first, int milliseconds) {
    for (const uint64_t start = nanoseconds();
         nanoseconds() - start < uint64_t{1000000} * static_cast<unsigned>(milliseconds);)
        ;
    for (int64_t index = 0; index < count; ++index)
        values[index] = first + index;
}

__device__ std::byte hashed(int64_t index) {
    const uint64_t mixed = static_cast<uint64_t>(index) * 0x9E3779B97F4A7C15;
    return static_cast<std::byte>((mixed ^ mixed >> 31) * 0x9E3779B97F4A7C15 >> 56);
}

__global__ void fill_kernel(std::byte *bytes, int64_t count) {
    for (int64_t index = blockIdx.x * threads + threadIdx.x; index < count;
         index += int64_t{blocks} * threads)
        bytes[index] = hashed(index);
}

__device__ unsigned long long wrong;

__global__ void compare_kernel(const std::byte *packed, int64_t bytes, int64_t run,
                               int64_t stride) {
    for (int64_t index = blockIdx.x * threads + threadIdx.x; index < bytes;
         index += int64_t{blocks} * threads)
        if (packed[index] != hashed(index / run * stride + index % run))
            atomicAdd(&wrong, 1);
}

} // namespace

void fill_slowly(int64_t *values, int64_t count, int64_t first, int milliseconds,
                 cudaStream_t stream) {
    slow_kernel<<<1, 1, 0, stream>>>(values, count, first, milliseconds);
    check(cudaGetLastError());
}

void fill_hashed(std::byte *bytes, int64_t count) {
    fill_kernel<<<blocks, threads>>>(bytes, count);
    check(cudaDeviceSynchronize());
}

int64_t wrong_in_rows(const std::byte *packed, int64_t bytes, int64_t run, int64_t stride) {
    int64_t count = 0;
    check(cudaMemcpyToSymbol(wrong, &count, sizeof count));
    compare_kernel<<<blocks, threads>>>(packed, bytes, run, stride);
    check(cudaGetLastError());
    check(cudaMemcpyFromSymbol(&count, wrong, sizeof count));
    return count;
}

} // namespace sheaf::test
