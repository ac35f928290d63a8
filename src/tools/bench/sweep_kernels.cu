#include "tools/bench/sweep_kernels.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace sheaf::bench {
namespace {

constexpr unsigned threads = 256;
constexpr uint32_t sector = 32;

// Runs kernel(count, arguments...) with a thread for each item.
template <class... Parameters, class... Arguments>
void for_each_item(void (*kernel)(uint32_t, Parameters...), int64_t count, cudaStream_t stream,
                   Arguments... arguments) {
    kernel<<<static_cast<unsigned>(count / threads + 1), threads, 0, stream>>>(
        static_cast<uint32_t>(count), arguments...);
    check_cuda(cudaGetLastError());
}

__device__ uint32_t own_item() {
    return blockIdx.x * threads + threadIdx.x;
}

__device__ uint32_t offset_of(const Placement &side, uint32_t position) {
    uint32_t offset = side.first;
    if (side.starts != nullptr) {
        uint32_t run = 0;
        for (uint32_t left = side.levels[0].count; left > 1; left -= left / 2)
            run += static_cast<uint32_t>(side.starts[run + left / 2]) <= position ? left / 2 : 0;
        return offset + static_cast<uint32_t>(side.levels[0].offsets[run] - side.starts[run]) +
               position;
    }
    for (int depth = 0; depth < side.rank; ++depth) {
        const Placement::Level &level = side.levels[depth];
        const uint32_t index = position % level.count;
        position /= level.count;
        offset += level.offsets != nullptr ? static_cast<uint32_t>(level.offsets[index])
                                           : index * level.stride;
    }
    return offset;
}

template <class Word, bool adds>
__global__ void naive(uint32_t words, const __grid_constant__ Placement from,
                      const __grid_constant__ Placement to, const std::byte *src, std::byte *dst) {
    if (own_item() >= words)
        return;
    const uint32_t position = own_item() * uint32_t{sizeof(Word)};
    const Word word = *reinterpret_cast<const Word *>(src + offset_of(from, position));
    auto *const target = reinterpret_cast<Word *>(dst + offset_of(to, position));
    if constexpr (adds)
        atomicAdd(target, word);
    else
        *target = word;
}

__global__ void tally(uint32_t words, const __grid_constant__ Placement side, uint32_t width,
                      uint32_t *bytes_in_sector) {
    if (own_item() < words)
        atomicAdd(&bytes_in_sector[offset_of(side, own_item() * width) / sector], width);
}

__global__ void total(uint32_t sectors, const uint32_t *bytes_in_sector, Sectors *sum) {
    const uint32_t bytes = own_item() < sectors ? bytes_in_sector[own_item()] : 0;
    const int touched = __syncthreads_count(bytes > 0),
              partial = __syncthreads_count(bytes % sector > 0);
    if (threadIdx.x == 0) {
        atomicAdd(&sum->touched, static_cast<uint32_t>(touched));
        atomicAdd(&sum->partial, static_cast<uint32_t>(partial));
    }
}

template <class Number>
__global__ void whole_numbers(uint32_t count, void *memory, uint64_t seed) {
    uint64_t bits = own_item() + (seed << 32);
    for (int round = 0; round < 2; ++round)
        bits = (bits ^ bits >> 29) * 0x9E3779B97F4A7C15;
    if (own_item() < count)
        static_cast<Number *>(memory)[own_item()] =
            static_cast<Number>(static_cast<float>(static_cast<int64_t>(bits) >> 61));
}

template <class Real>
__global__ void compare(uint32_t count, const void *a, const void *b, int *differ) {
    if (own_item() < count &&
        static_cast<const Real *>(a)[own_item()] != static_cast<const Real *>(b)[own_item()])
        *differ = 1;
}

__global__ void read(uint32_t count, ulonglong2 *zeros) {
    if (own_item() < count && zeros[own_item()].x != 0)
        zeros->y = 0; // never, but it keeps the loads
}

template <class T>
Buffer<T> zeroed(int64_t count, cudaStream_t stream) {
    Buffer<T> buffer(static_cast<size_t>(count), SHEAF_MEMORY_DEVICE);
    check_cuda(cudaMemsetAsync(buffer.data(), 0, buffer.size() * sizeof(T), stream));
    return buffer;
}

template <class T>
T fetched(const Buffer<T> &one, cudaStream_t stream) {
    T value{};
    check_cuda(cudaMemcpyAsync(&value, one.data(), sizeof value, cudaMemcpyDeviceToHost, stream));
    check_cuda(cudaStreamSynchronize(stream));
    return value;
}

} // namespace

void move_naively(const Placement &from, const Placement &to, const std::byte *src, std::byte *dst,
                  int64_t bytes, int width, sheaf_type summed, cudaStream_t stream) {
    if (summed != nullptr)
        width = summed == SHEAF_DOUBLE ? 8 : 4;
    for_each_item(summed == SHEAF_DOUBLE  ? &naive<double, true>
                  : summed == SHEAF_FLOAT ? &naive<float, true>
                  : summed != nullptr     ? &naive<int, true>
                  : width == 16           ? &naive<uint4, false>
                  : width == 8            ? &naive<uint64_t, false>
                  : width == 4            ? &naive<uint32_t, false>
                  : width == 2            ? &naive<uint16_t, false>
                                          : &naive<uint8_t, false>,
                  bytes / width, stream, from, to, src, dst);
}

Sectors count_sectors(const Placement &side, int64_t bytes, int64_t span, int width,
                      cudaStream_t stream) {
    const Buffer<uint32_t> tallies = zeroed<uint32_t>(span / sector + 1, stream);
    const Buffer<Sectors> sum = zeroed<Sectors>(1, stream);
    for_each_item(tally, bytes / width, stream, side, static_cast<uint32_t>(width), tallies.data());
    for_each_item(total, std::ssize(tallies), stream, tallies.data(), sum.data());
    return fetched(sum, stream);
}

void fill_whole_numbers(void *memory, int64_t bytes, sheaf_type kind, uint64_t seed,
                        cudaStream_t stream) {
    for_each_item(kind == SHEAF_DOUBLE     ? &whole_numbers<double>
                  : kind == SHEAF_FLOAT    ? &whole_numbers<float>
                  : kind == SHEAF_FLOAT16  ? &whole_numbers<__half>
                  : kind == SHEAF_BFLOAT16 ? &whole_numbers<__nv_bfloat16>
                                           : &whole_numbers<int32_t>,
                  bytes / (kind == SHEAF_DOUBLE                              ? 8
                           : kind == SHEAF_FLOAT16 || kind == SHEAF_BFLOAT16 ? 2
                                                                             : 4),
                  stream, memory, seed);
}

bool same_numbers(const void *a, const void *b, int64_t bytes, bool doubles, cudaStream_t stream) {
    const Buffer<int> differ = zeroed<int>(1, stream);
    for_each_item(doubles ? &compare<double> : &compare<float>, bytes / (doubles ? 8 : 4), stream,
                  a, b, differ.data());
    return fetched(differ, stream) == 0;
}

void read_zeros(Buffer<uint64_t> &zeros, cudaStream_t stream) {
    for_each_item(read, std::ssize(zeros) / 2, stream,
                  reinterpret_cast<ulonglong2 *>(zeros.data()));
}

} // namespace sheaf::bench
