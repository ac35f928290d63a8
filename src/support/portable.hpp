// Marks for code that both the host compiler and the GPU compiler build.
#pragma once

#ifdef __CUDACC__
#define SHEAF_HOST_DEVICE __host__ __device__ inline __attribute__((always_inline))
#define SHEAF_HOST_DEVICE_NOINLINE __host__ __device__ inline __attribute__((noinline))
// clang does not inline a large lambda, and then keeps what it captures in local memory.
#define SHEAF_INLINE_LAMBDA __attribute__((always_inline))
#else
#define SHEAF_HOST_DEVICE inline
#define SHEAF_HOST_DEVICE_NOINLINE inline
#define SHEAF_INLINE_LAMBDA
#endif

// Arrays stay in registers only if their loops unroll; loops of unknown length only grow the code.
#ifdef __CUDA_ARCH__
#define SHEAF_COMPILING_FOR_DEVICE
#define SHEAF_UNROLL _Pragma("unroll")
#define SHEAF_UNROLL_TWICE _Pragma("unroll 2")
#define SHEAF_ROLLED _Pragma("unroll 1")
#else
#define SHEAF_UNROLL
#define SHEAF_UNROLL_TWICE
#define SHEAF_ROLLED
#endif

namespace sheaf {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

// std::min is not callable in kernels.
template <class T>
SHEAF_HOST_DEVICE T lesser(T a, T b) {
    return b < a ? b : a;
}

// Calls f.template operator()<value>() for a run-time value in [first, last), found by bisection.
template <int first, int last, class F>
SHEAF_HOST_DEVICE auto with_constant(int value, const F &f) {
    if constexpr (first + 1 == last)
        return f.template operator()<first>();
    else if (constexpr int middle = (first + last) / 2; value < middle)
        return with_constant<first, middle>(value, f);
    else
        return with_constant<middle, last>(value, f);
}

} // namespace sheaf
