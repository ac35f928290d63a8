// A stable radix sort of as many pairs as a count on the GPU says. CUB's must know that number on
// the host, and so would sort a message's whole capacity. Each pass takes one digit, from the least
// significant. Each block owns one range of the pairs, and each of its threads one value of the
// digit.
#pragma once

#include "backend/cuda/move/kernels.hpp"

namespace sheaf::cuda::radix {

constexpr int digit_bits = 7;
constexpr uint32_t digits = 1 << digit_bits, blocks = 512;
static_assert(digits == simt::block_threads);

// The histograms say how often each digit occurs in each block's range.
constexpr size_t histogram_bytes = size_t{blocks} * digits * sizeof(uint32_t);

struct Ranges {
    uint32_t count, each;

    __device__ explicit Ranges(int64_t pairs)
        : count(static_cast<uint32_t>(pairs)),
          each((count / (blocks * 8 * digits) + 1) * 8 * digits) {}

    [[nodiscard]] __device__ uint32_t in_use() const { return (count + each - 1) / each; }
    [[nodiscard]] __device__ uint32_t begin() const { return blockIdx.x * each; }
    [[nodiscard]] __device__ uint32_t end() const { return lesser(begin() + each, count); }
};

template <class Key>
__device__ void count_digits(Ranges ranges, const Key *keys, int shift, uint32_t *histograms) {
    __shared__ uint32_t counts[digits];
    if (blockIdx.x >= ranges.in_use())
        return;
    counts[threadIdx.x] = 0;
    __syncthreads(); // all counts are 0
    for (uint32_t at = ranges.begin() + threadIdx.x; at < ranges.end(); at += digits)
        atomicAdd(&counts[(keys[at] >> shift) % digits], 1U);
    __syncthreads(); // all keys are counted
    histograms[blockIdx.x * digits + threadIdx.x] = counts[threadIdx.x];
}

template <class Key>
struct Pairs {
    Key *keys;
    uint64_t *values;
};

template <class Key>
__device__ void scatter(Ranges ranges, Pairs<Key> from, Pairs<Key> to, int shift,
                        const uint32_t *histograms) {
    constexpr uint32_t warps = digits / simt::warp_threads;
    // `places` first counts each warp's keys with each digit, and then says where they go.
    __shared__ uint32_t places[warps][digits], totals[digits];
    if (blockIdx.x >= ranges.in_use())
        return;
    const uint32_t own = threadIdx.x, warp = own / simt::warp_threads,
                   lane = own % simt::warp_threads;
    uint32_t total = 0, next = 0; // where this block's next key of this thread's digit goes
#pragma unroll 16
    for (uint32_t block = 0; block < ranges.in_use(); ++block) {
        const uint32_t count = histograms[block * digits + own];
        total += count;
        next += block < blockIdx.x ? count : 0;
    }
    totals[own] = total;
    __syncthreads(); // each thread adds the totals of the lower digits
    for (uint32_t digit = 0; digit < own; ++digit)
        next += totals[digit];

    for (uint32_t first = ranges.begin(); first < ranges.end(); first += digits) {
        const bool present = first + own < ranges.end();
        const Key key = present ? from.keys[first + own] : 0;
        const uint64_t value = present ? from.values[first + own] : 0;
        const uint32_t digit = present ? (key >> shift) % digits : digits;
        // A warp clears only its own row, which no other warp is still reading.
        __syncwarp();
        for (uint32_t each = lane; each < digits; each += simt::warp_threads)
            places[warp][each] = 0;
        __syncwarp();
        const uint32_t equal = __match_any_sync(~0U, digit);
        const auto rank = static_cast<uint32_t>(__popc(equal & ((1U << lane) - 1)));
        if (present && rank == 0)
            places[warp][digit] = static_cast<uint32_t>(__popc(equal));
        __syncthreads(); // all warps have counted
        for (auto &row : places) {
            const uint32_t count = row[own];
            row[own] = next;
            next += count;
        }
        __syncthreads(); // the counts have become places
        if (present) {
            const uint32_t place = places[warp][digit] + rank;
            to.keys[place] = key;
            to.values[place] = value;
        }
    }
}

} // namespace sheaf::cuda::radix
