// PTX wrappers. Shared memory is addressed with 32 bits.
#pragma once

#include "backend/cuda/gemm/common/params.hpp"

#include <type_traits>

#define SHEAF_INLINED __attribute__((always_inline))
#define SHEAF_DEVICE __device__ inline SHEAF_INLINED

namespace sheaf::cuda::gemm {

constexpr int warp_threads = 32;

template <class Real>
struct Vec {
    static constexpr int reals = vector_bytes / sizeof(Real);
    Real at[reals];
};

template <class Real>
SHEAF_DEVICE void add_to(Vec<Real> &sum, const Vec<Real> &term) {
#pragma unroll
    for (int at = 0; at < Vec<Real>::reals; ++at)
        sum.at[at] += term.at[at];
}

// Calls body.template operator()<i>() for i in [first, last). For long bodies "#pragma unroll" acts
// so late in nvcc that the arrays they index stay in local memory.
template <int first, int last, class Body>
SHEAF_DEVICE void unrolled(const Body &body) {
    if constexpr (first < last) {
        body.template operator()<first>();
        unrolled<first + 1, last>(body);
    }
}

// A launch on Hopper may overlap the end of the kernel before it. This waits for that kernel, so no
// thread may touch global memory before.
SHEAF_DEVICE void await_earlier_kernel() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// The shuffle keeps ptxas from recomputing the address in every loop.
SHEAF_DEVICE uint32_t shared_address(const void *pointer) {
    return __shfl_sync(~0U, static_cast<uint32_t>(__cvta_generic_to_shared(pointer)), 0);
}

SHEAF_DEVICE void load_shared(uint32_t &to, uint32_t address) {
    asm volatile("ld.shared.b32 %0, [%1];" : "=r"(to) : "r"(address) : "memory");
}

SHEAF_DEVICE void load_shared(double &to, uint32_t address) {
    asm volatile("ld.shared.f64 %0, [%1];" : "=d"(to) : "r"(address) : "memory");
}

SHEAF_DEVICE void load_shared(Vec<double> &to, uint32_t address) {
    asm volatile("ld.shared.v2.f64 {%0, %1}, [%2];"
                 : "=d"(to.at[0]), "=d"(to.at[1])
                 : "r"(address)
                 : "memory");
}

SHEAF_DEVICE void load_shared(Vec<float> &to, uint32_t address) {
    asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(to.at[0]), "=f"(to.at[1]), "=f"(to.at[2]), "=f"(to.at[3])
                 : "r"(address)
                 : "memory");
}

SHEAF_DEVICE void store_shared(uint32_t address, uint16_t from) {
    asm volatile("st.shared.b16 [%0], %1;" ::"r"(address), "h"(from) : "memory");
}

SHEAF_DEVICE void store_shared(double *to, const Vec<double> &from) {
    asm volatile("st.shared.v2.f64 [%0], {%1, %2};" ::"l"(__cvta_generic_to_shared(to)),
                 "d"(from.at[0]), "d"(from.at[1])
                 : "memory");
}

SHEAF_DEVICE void store_shared(float *to, const Vec<float> &from) {
    asm volatile("st.shared.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_shared(to)),
                 "f"(from.at[0]), "f"(from.at[1]), "f"(from.at[2]), "f"(from.at[3])
                 : "memory");
}

// These are predicated in PTX, since clang would branch round each one.
#define SHEAF_IF(operand, instruction)                                                             \
    "{\n.reg .pred wanted;\nsetp.ne.b32 wanted, " operand ", 0;\n@wanted " instruction "\n}"

SHEAF_DEVICE uint16_t load_or_zero(const void *from, bool wanted) {
    uint16_t bits = 0;
    asm volatile(SHEAF_IF("%2", "ld.global.b16 %0, [%1];")
                 : "+h"(bits)
                 : "l"(from), "r"(int{wanted})
                 : "memory");
    return bits;
}

SHEAF_DEVICE void load_global(Vec<double> &to, const void *from, bool wanted) {
    asm volatile(SHEAF_IF("%3", "ld.global.v2.f64 {%0, %1}, [%2];")
                 : "+d"(to.at[0]), "+d"(to.at[1])
                 : "l"(from), "r"(int{wanted})
                 : "memory");
}

SHEAF_DEVICE void load_global(Vec<float> &to, const void *from, bool wanted) {
    asm volatile(SHEAF_IF("%5", "ld.global.v4.f32 {%0, %1, %2, %3}, [%4];")
                 : "+f"(to.at[0]), "+f"(to.at[1]), "+f"(to.at[2]), "+f"(to.at[3])
                 : "l"(from), "r"(int{wanted})
                 : "memory");
}

SHEAF_DEVICE void store_global(void *to, const Vec<double> &from, bool wanted) {
    asm volatile(SHEAF_IF("%3", "st.global.v2.f64 [%0], {%1, %2};")::"l"(to), "d"(from.at[0]),
                 "d"(from.at[1]), "r"(int{wanted})
                 : "memory");
}

SHEAF_DEVICE void store_global(void *to, const Vec<float> &from, bool wanted) {
    asm volatile(SHEAF_IF("%5", "st.global.v4.f32 [%0], {%1, %2, %3, %4};")::"l"(to),
                 "f"(from.at[0]), "f"(from.at[1]), "f"(from.at[2]), "f"(from.at[3]),
                 "r"(int{wanted})
                 : "memory");
}

// For any aligned value of 2 to 16 bytes, which clang might otherwise split.
template <class Value>
SHEAF_DEVICE Value load_bits(const void *from) {
    if constexpr (sizeof(Value) == 16) {
        Vec<double> bits;
        asm volatile("ld.global.v2.f64 {%0, %1}, [%2];"
                     : "=d"(bits.at[0]), "=d"(bits.at[1])
                     : "l"(from)
                     : "memory");
        return __builtin_bit_cast(Value, bits);
    } else {
        std::conditional_t<sizeof(Value) == 8, uint64_t,
                           std::conditional_t<sizeof(Value) == 4, uint32_t, uint16_t>>
            bits;
        if constexpr (sizeof(Value) == 8) // NOLINTNEXTLINE(bugprone-branch-clone): the text differs
            asm volatile("ld.global.b64 %0, [%1];" : "=l"(bits) : "l"(from) : "memory");
        else if constexpr (sizeof(Value) == 4)
            asm volatile("ld.global.b32 %0, [%1];" : "=r"(bits) : "l"(from) : "memory");
        else
            asm volatile("ld.global.b16 %0, [%1];" : "=h"(bits) : "l"(from) : "memory");
        return __builtin_bit_cast(Value, bits);
    }
}

template <class Value>
SHEAF_DEVICE void store_bits(void *to, const Value &from, bool wanted) {
    if constexpr (sizeof(Value) == 16)
        store_global(to, __builtin_bit_cast(Vec<double>, from), wanted);
    else if constexpr (sizeof(Value) == 8)
        asm volatile(SHEAF_IF("%2", "st.global.b64 [%0], %1;")::"l"(to),
                     "l"(__builtin_bit_cast(uint64_t, from)), "r"(int{wanted})
                     : "memory");
    else
        asm volatile(SHEAF_IF("%2", "st.global.b32 [%0], %1;")::"l"(to),
                     "r"(__builtin_bit_cast(uint32_t, from)), "r"(int{wanted})
                     : "memory");
}

SHEAF_DEVICE void prefetch_to_l2(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Only whole vectors may bypass the first-level cache.
template <int bytes>
SHEAF_DEVICE void copy_async(uint32_t to, const void *from) {
    if constexpr (bytes == vector_bytes)
        asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(to), "l"(from)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], %2;" ::"r"(to), "l"(from),
                     "n"(bytes)
                     : "memory");
}

template <int bytes>
SHEAF_DEVICE void copy_async_if(bool wanted, uint32_t to, const void *from) {
    if constexpr (bytes == vector_bytes)
        asm volatile(SHEAF_IF("%2", "cp.async.cg.shared.global.L2::128B [%0], [%1], 16;")::"r"(to),
                     "l"(from), "r"(int{wanted})
                     : "memory");
    else
        asm volatile(SHEAF_IF("%2", "cp.async.ca.shared.global.L2::128B [%0], [%1], %3;")::"r"(to),
                     "l"(from), "r"(int{wanted}), "n"(bytes)
                     : "memory");
}

// Reads the first `valid` bytes, and fills the rest with zeros.
template <int bytes>
SHEAF_DEVICE void copy_async(uint32_t to, const void *from, int valid) {
    if constexpr (bytes == vector_bytes)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                     "r"(valid)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(from),
                     "n"(bytes), "r"(valid)
                     : "memory");
}

// One vector, on any architecture.
SHEAF_DEVICE void copy_to_shared(void *to, const void *from) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    copy_async<vector_bytes>(static_cast<uint32_t>(__cvta_generic_to_shared(to)), from);
#else
    store_shared(static_cast<float *>(to), load_bits<Vec<float>>(from));
#endif
}

SHEAF_DEVICE void wait_for_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// Makes a group of the thread's copies since the last group, even if there are none.
SHEAF_DEVICE void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int groups_left>
SHEAF_DEVICE void wait_for_groups() {
    asm volatile("cp.async.wait_group %0;" ::"n"(groups_left) : "memory");
}

// A barrier in shared memory. Its phases alternate in parity, and the first is even.
struct Barrier {
    static constexpr int bytes = 8;
    uint32_t address;

    SHEAF_DEVICE void initialise(int arrivals) const {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
    }

    SHEAF_DEVICE void arrive() const {
        asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address) : "memory");
    }

    // Arrives once this thread's copies so far have landed.
    SHEAF_DEVICE void arrive_after_copies() const {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(address) : "memory");
    }

    // The same, for a thread that has also stored to shared memory.
    SHEAF_DEVICE void arrive_after_copies_and_stores() const {
        asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(address) : "memory");
        arrive();
    }

    SHEAF_DEVICE void wait(uint32_t parity) const {
        asm volatile("{\n"
                     ".reg .pred over;\n"
                     "again:\n"
                     "mbarrier.try_wait.parity.shared.b64 over, [%0], %1;\n"
                     "@!over bra again;\n"
                     "}" ::"r"(address),
                     "r"(parity)
                     : "memory");
    }
};

// Each is called by all of a warpgroup, and sets the registers of each of its threads.
template <int registers>
SHEAF_DEVICE void give_up_registers() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(registers));
}

template <int registers>
SHEAF_DEVICE void take_registers() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(registers));
}

// A warp's sums[16 x 8] += left[16 x 16] right[16 x 8]. With g = lane / 4 and t = lane % 4, a
// thread holds left(g + 8 (i % 2), t + 4 (i / 2)), right(t + 4 i, g) and sums(g + 8 (i / 2), 2 t +
// i % 2) at index i. Shapes with a smaller k are as fast, but draw more power.
SHEAF_DEVICE void multiply_add(double (&sums)[4], const double (&left)[8],
                               const double (&right)[4]) {
    asm("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, "
        "{%4, %5, %6, %7, %8, %9, %10, %11}, {%12, %13, %14, %15}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(left[0]), "d"(left[1]), "d"(left[2]), "d"(left[3]), "d"(left[4]), "d"(left[5]),
          "d"(left[6]), "d"(left[7]), "d"(right[0]), "d"(right[1]), "d"(right[2]), "d"(right[3]));
}

// The same for 8 x 8 sums and a k of 4, which is the only shape before Hopper.
SHEAF_DEVICE void multiply_add(double *two_sums, double left, double right) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(two_sums[0]), "+d"(two_sums[1])
                 : "d"(left), "d"(right));
}

// `sign` is 0 or the sign bit. The XOR runs on the integer unit, which is otherwise idle.
SHEAF_DEVICE double flipped(double value, uint32_t sign) {
    return __hiloint2double(static_cast<int>(static_cast<uint32_t>(__double2hiint(value)) ^ sign),
                            __double2loint(value));
}

constexpr uint32_t sign_bit = 0x80000000U;

} // namespace sheaf::cuda::gemm
