// The kernels that a mesh or particle code would write by hand. All pointers are to the GPU.
#pragma once

#include "tools/bench/hand_kernels.hpp"

namespace sheaf::bench {

// targets[indices[i]] += values[i], with atomicAdd. For int32_t, int64_t, float and double.
template <class T>
void hand_atomic_add(const T *values, const int32_t *indices, int64_t count, T *targets,
                     cudaStream_t stream);

void hand_gather(const double *array, const int32_t *indices, int64_t count, double *packed,
                 cudaStream_t stream);
void hand_scatter(const double *packed, const int32_t *indices, int64_t count, double *array,
                  cudaStream_t stream);

// The listed atoms, of three doubles each, have ghosts from `first` on.
struct HandSwap {
    const int32_t *indices;
    int32_t count, first;
    std::array<double, 3> shift;
};

// Each is a pack kernel and an unpack kernel.
void hand_forward(const HandSwap &swap, double *positions, double *packed, cudaStream_t stream);
void hand_reverse(const HandSwap &swap, double *forces, double *packed, cudaStream_t stream);

// What a transform makes of contiguous doubles, to check results with.
void hand_transform(const double *values, int64_t count, const sheaf_transform &transform,
                    void *out, cudaStream_t stream);

} // namespace sheaf::bench
