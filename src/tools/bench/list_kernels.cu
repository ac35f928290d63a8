#include "tools/bench/list_kernels.hpp"

namespace sheaf::bench {
namespace {

constexpr unsigned threads = 256;

template <class Body>
__global__ void each_kernel(unsigned count, Body body) {
    if (const unsigned i = blockIdx.x * threads + threadIdx.x; i < count)
        body(i);
}

template <class Body>
void launch_each(int64_t count, cudaStream_t stream, Body body) {
    const auto items = static_cast<unsigned>(count);
    each_kernel<<<(items + threads - 1) / threads, threads, 0, stream>>>(items, body);
    check_cuda(cudaGetLastError());
}

template <class T>
struct AtomicAdd {
    const T *values;
    const int32_t *indices;
    T *targets;
    __device__ void operator()(unsigned i) const {
        using Word = std::conditional_t<std::is_same_v<T, int64_t>, unsigned long long, T>;
        atomicAdd(reinterpret_cast<Word *>(targets + indices[i]), static_cast<Word>(values[i]));
    }
};

struct Gather {
    const double *array;
    const int32_t *indices;
    double *packed;
    __device__ void operator()(unsigned i) const { packed[i] = array[indices[i]]; }
};

struct Scatter {
    const double *packed;
    const int32_t *indices;
    double *array;
    __device__ void operator()(unsigned i) const { array[indices[i]] = packed[i]; }
};

struct Copy {
    const double *from;
    double *to;
    __device__ void operator()(unsigned i) const { to[i] = from[i]; }
};

// A thread for each double, so that a warp's accesses are adjacent.
struct PackShifted {
    const double *positions;
    const int32_t *indices;
    double *packed;
    double x, y, z;
    __device__ void operator()(unsigned i) const {
        const unsigned axis = i % 3;
        packed[i] = positions[3 * int64_t{indices[i / 3]} + axis] + (axis == 0   ? x
                                                                     : axis == 1 ? y
                                                                                 : z);
    }
};

// No atom is twice in one swap, so this needs no atomics.
struct AddForces {
    const double *packed;
    const int32_t *indices;
    double *forces;
    __device__ void operator()(unsigned i) const {
        forces[3 * int64_t{indices[i / 3]} + i % 3] += packed[i];
    }
};

struct Transform {
    const double *values, *scale, *shift;
    int64_t period;
    int width;
    void *out;
    __device__ void operator()(unsigned i) const {
        double value = values[i];
        if (scale != nullptr)
            value = __dmul_rn(value, scale[i % period]);
        if (shift != nullptr)
            value = __dadd_rn(value, shift[i % period]);
        if (width == 8)
            static_cast<double *>(out)[i] = value;
        else if (width == 4)
            static_cast<float *>(out)[i] = __double2float_rn(value);
        else
            asm("cvt.rn.f16.f64 %0, %1;" : "=h"(static_cast<uint16_t *>(out)[i]) : "d"(value));
    }
};

} // namespace

template <class T>
void hand_atomic_add(const T *values, const int32_t *indices, int64_t count, T *targets,
                     cudaStream_t stream) {
    launch_each(count, stream, AtomicAdd<T>{values, indices, targets});
}
template void hand_atomic_add(const int32_t *, const int32_t *, int64_t, int32_t *, cudaStream_t);
template void hand_atomic_add(const int64_t *, const int32_t *, int64_t, int64_t *, cudaStream_t);
template void hand_atomic_add(const float *, const int32_t *, int64_t, float *, cudaStream_t);
template void hand_atomic_add(const double *, const int32_t *, int64_t, double *, cudaStream_t);

void hand_gather(const double *array, const int32_t *indices, int64_t count, double *packed,
                 cudaStream_t stream) {
    launch_each(count, stream, Gather{array, indices, packed});
}

void hand_scatter(const double *packed, const int32_t *indices, int64_t count, double *array,
                  cudaStream_t stream) {
    launch_each(count, stream, Scatter{packed, indices, array});
}

void hand_forward(const HandSwap &swap, double *positions, double *packed, cudaStream_t stream) {
    launch_each(
        3 * swap.count, stream,
        PackShifted{positions, swap.indices, packed, swap.shift[0], swap.shift[1], swap.shift[2]});
    launch_each(3 * swap.count, stream, Copy{packed, positions + 3 * swap.first});
}

void hand_reverse(const HandSwap &swap, double *forces, double *packed, cudaStream_t stream) {
    launch_each(3 * swap.count, stream, Copy{forces + 3 * swap.first, packed});
    launch_each(3 * swap.count, stream, AddForces{packed, swap.indices, forces});
}

void hand_transform(const double *values, int64_t count, const sheaf_transform &transform,
                    void *out, cudaStream_t stream) {
    const int width = transform.wire == SHEAF_FLOAT16 ? 2 : transform.wire == SHEAF_FLOAT ? 4 : 8;
    launch_each(count, stream,
                Transform{values, transform.scale, transform.shift, transform.period, width, out});
}

} // namespace sheaf::bench
