// The kernels that an application would write by hand, and the bench's own helpers on the GPU.
#pragma once

#include "tools/bench/layouts.hpp"

#include <cuda_runtime_api.h>

namespace sheaf::bench {

inline void check_cuda(cudaError_t error) {
    if (error != cudaSuccess)
        throw std::runtime_error(std::string("CUDA failed: ") + cudaGetErrorString(error));
}

using Launcher = std::function<void(cudaStream_t)>;

// `array` is aligned; the layout's base is added here.
Launcher hand_kernel(const Layout &layout, bool packing, std::byte *array, std::byte *packed);

// Many 3-D boxes of 4- or 8-byte words in one launch.
Launcher hand_fused(const std::vector<Strides> &boxes, bool packing, std::byte *array,
                    std::byte *packed);

// dst[i] = src[indices[i]], for items of three doubles; or the reverse.
Launcher hand_triples(const int32_t *indices, int64_t count, bool packing, std::byte *array,
                      std::byte *packed);

// targets[indices[i]] += values[i], by CUB's stable sort and reduce-by-key. `timed` is those two
// alone, and `apply` adds their sums to the targets.
struct SortAndReduce {
    Launcher timed, apply;
};
SortAndReduce cub_sum(const int32_t *indices, const double *values, int64_t count, int64_t bound,
                      double *targets);

// A periodic square of n x n doubles, with one layer of ghosts: one kernel fills those, and one
// makes a Jacobi step.
void hand_ghosts(double *cells, int n, cudaStream_t stream);
void hand_jacobi(const double *old, double *next, int n, cudaStream_t stream);

void keep_busy(int microseconds, cudaStream_t stream);

// Small whole numbers add up the same in any order. Fractions are doubles below 1024 that use
// every bit, so they show each rounding.
enum class Fill : uint8_t { bytes, whole_doubles, fractions };
void fill_random(void *memory, int64_t bytes, uint64_t seed, Fill fill, cudaStream_t stream);

// Both are aligned.
bool same_bytes(const void *a, const void *b, int64_t bytes, cudaStream_t stream);

} // namespace sheaf::bench
