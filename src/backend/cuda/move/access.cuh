// The loads and stores of simt/access.hpp, in PTX. Left to choose, clang splits wide accesses, and
// pointers that were read from a table would be generic, not global.
#pragma once

#include "backend/simt/word.hpp"

#include <type_traits>

#ifdef __CUDA_ARCH__
#define SHEAF_SIMT_DEVICE_ACCESS

namespace sheaf::simt {

template <int width>
SHEAF_HOST_DEVICE Word load(uintptr_t at) {
    Word v;
    if constexpr (width == 16)
        asm volatile("ld.global.v4.u32 {%0,%1,%2,%3}, [%4];"
                     : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                     : "l"(at));
    else if constexpr (width == 8)
        asm volatile("ld.global.v2.u32 {%0,%1}, [%2];" : "=r"(v.x), "=r"(v.y) : "l"(at));
    else if constexpr (width == 4)
        asm volatile("ld.global.u32 %0, [%1];" : "=r"(v.x) : "l"(at));
    else if constexpr (width == 2)
        asm volatile("ld.global.u16 %0, [%1];" : "=r"(v.x) : "l"(at));
    else
        asm volatile("ld.global.u8 %0, [%1];" : "=r"(v.x) : "l"(at));
    return v;
}

template <int width>
SHEAF_HOST_DEVICE void store(uintptr_t at, Word v) {
    if constexpr (width == 16)
        asm volatile("st.global.v4.u32 [%0], {%1,%2,%3,%4};" ::"l"(at), "r"(v.x), "r"(v.y),
                     "r"(v.z), "r"(v.w));
    else if constexpr (width == 8)
        asm volatile("st.global.v2.u32 [%0], {%1,%2};" ::"l"(at), "r"(v.x), "r"(v.y));
    else if constexpr (width == 4)
        asm volatile("st.global.u32 [%0], %1;" ::"l"(at), "r"(v.x));
    else if constexpr (width == 2)
        asm volatile("st.global.u16 [%0], %1;" ::"l"(at), "r"(v.x));
    else
        asm volatile("st.global.u8 [%0], %1;" ::"l"(at), "r"(v.x));
}

SHEAF_HOST_DEVICE void prefetch(uintptr_t at) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
}

template <Atomic op, class Own>
__device__ inline void atomic_on(Own *target, Own value) {
    using Signed = std::make_signed_t<Own>;
    if constexpr (op == Atomic::add)
        atomicAdd(target, value);
    else if constexpr (op == Atomic::add_real && sizeof value == 4)
        atomicAdd(reinterpret_cast<float *>(target), __uint_as_float(value));
    else if constexpr (op == Atomic::add_real)
        atomicAdd(reinterpret_cast<double *>(target),
                  __longlong_as_double(static_cast<Signed>(value)));
    else if constexpr (op == Atomic::min_signed)
        atomicMin(reinterpret_cast<Signed *>(target), static_cast<Signed>(value));
    else if constexpr (op == Atomic::max_signed)
        atomicMax(reinterpret_cast<Signed *>(target), static_cast<Signed>(value));
    else if constexpr (op == Atomic::min)
        atomicMin(target, value);
    else if constexpr (op == Atomic::max)
        atomicMax(target, value);
    else if constexpr (op == Atomic::bit_and)
        atomicAnd(target, value);
    else if constexpr (op == Atomic::bit_or)
        atomicOr(target, value);
    else
        atomicXor(target, value);
}

template <class Own>
__device__ inline Own *global_pointer(uintptr_t at) {
    return static_cast<Own *>(__cvta_global_to_generic(at));
}

// Atomics take 4 bytes at least. Narrower ones leave the rest of those as they are.
template <Atomic op, int width>
SHEAF_HOST_DEVICE void atomic(uintptr_t at, uint64_t value) {
    if constexpr (width == 8) {
        atomic_on<op, unsigned long long>(global_pointer<unsigned long long>(at), value);
    } else {
        const auto shift = static_cast<uint32_t>(width < 4 ? at % 4 * 8 : 0);
        const uint32_t others = op == Atomic::bit_and ? ~(~0U >> (32 - 8 * width) << shift) : 0;
        atomic_on<op>(global_pointer<unsigned>(at - shift / 8),
                      static_cast<uint32_t>(value) << shift | others);
    }
}

// A compare-and-swap without a memory fence. clang's atomicCAS has one, and in a kernel with a
// fence, ptxas makes every atomic wait for its result.
template <class Own>
__device__ inline Own relaxed_swap(uintptr_t at, Own expected, Own wanted) {
    Own found = 0;
    if constexpr (sizeof found == 8)
        asm volatile("atom.global.cas.b64 %0, [%1], %2, %3;"
                     : "=l"(found)
                     : "l"(at), "l"(expected), "l"(wanted)
                     : "memory");
    else
        asm volatile("atom.global.cas.b32 %0, [%1], %2, %3;"
                     : "=r"(found)
                     : "l"(at), "r"(expected), "r"(wanted)
                     : "memory");
    return found;
}

template <int width>
SHEAF_HOST_DEVICE uint64_t compare_and_swap(uintptr_t at, uint64_t expected, uint64_t wanted) {
    if constexpr (width == 8) {
        return relaxed_swap(at, expected, wanted);
    } else {
        constexpr uint32_t mask = ~0U >> (32 - 8 * width);
        const auto shift = static_cast<uint32_t>(at % 4 * 8);
        const uint32_t before = static_cast<uint32_t>(expected) << shift,
                       after = static_cast<uint32_t>(wanted) << shift;
        for (uint32_t others = 0;;) {
            const uint32_t found = relaxed_swap(at / 4 * 4, others | before, others | after);
            if (found == (others | before) || (found >> shift & mask) != expected)
                return found >> shift & mask;
            others = found & ~(mask << shift);
        }
    }
}

SHEAF_HOST_DEVICE void back_off(uint32_t nanoseconds) {
    asm volatile("nanosleep.u32 %0;" ::"r"(nanoseconds));
}

SHEAF_HOST_DEVICE uint32_t increment(uint32_t *counter) {
    return atomicAdd(counter, 1U);
}

// The flag lies across the bus, where a load is much cheaper than an atomic.
SHEAF_HOST_DEVICE bool claim(int64_t *flag) {
    return *static_cast<volatile int64_t *>(flag) == 0 &&
           atomicExch(reinterpret_cast<unsigned long long *>(flag), 1ULL) == 0;
}

// A block's shared memory, by byte offset.
class Scratch {
public:
    SHEAF_HOST_DEVICE explicit Scratch(void *memory)
        : base_(static_cast<uint32_t>(__cvta_generic_to_shared(memory))) {}

    [[nodiscard]] SHEAF_HOST_DEVICE Scratch from(uint32_t offset) const {
        Scratch rest = *this;
        rest.base_ += offset;
        return rest;
    }

    template <int width>
    [[nodiscard]] SHEAF_HOST_DEVICE Word load(uint32_t offset) const {
        const uint32_t at = base_ + offset;
        Word v;
        if constexpr (width == 16)
            asm volatile("ld.shared.v4.u32 {%0,%1,%2,%3}, [%4];"
                         : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                         : "r"(at));
        else if constexpr (width == 8)
            asm volatile("ld.shared.v2.u32 {%0,%1}, [%2];" : "=r"(v.x), "=r"(v.y) : "r"(at));
        else if constexpr (width == 4)
            asm volatile("ld.shared.u32 %0, [%1];" : "=r"(v.x) : "r"(at));
        else if constexpr (width == 2)
            asm volatile("ld.shared.u16 %0, [%1];" : "=r"(v.x) : "r"(at));
        else
            asm volatile("ld.shared.u8 %0, [%1];" : "=r"(v.x) : "r"(at));
        return v;
    }

    template <int width>
    SHEAF_HOST_DEVICE void store(uint32_t offset, Word v) const {
        const uint32_t at = base_ + offset;
        if constexpr (width == 16)
            asm volatile("st.shared.v4.u32 [%0], {%1,%2,%3,%4};" ::"r"(at), "r"(v.x), "r"(v.y),
                         "r"(v.z), "r"(v.w));
        else if constexpr (width == 8)
            asm volatile("st.shared.v2.u32 [%0], {%1,%2};" ::"r"(at), "r"(v.x), "r"(v.y));
        else if constexpr (width == 4)
            asm volatile("st.shared.u32 [%0], %1;" ::"r"(at), "r"(v.x));
        else if constexpr (width == 2)
            asm volatile("st.shared.u16 [%0], %1;" ::"r"(at), "r"(v.x));
        else
            asm volatile("st.shared.u8 [%0], %1;" ::"r"(at), "r"(v.x));
    }

    template <int width>
    SHEAF_HOST_DEVICE void fetch(uint32_t offset, uintptr_t from) const {
        if constexpr (__CUDA_ARCH__ < 800)
            store<width>(offset, simt::load<width>(from));
        else if constexpr (width == 16)
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(base_ + offset),
                         "l"(from));
        else
            asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(base_ + offset),
                         "l"(from), "n"(width));
    }

    [[nodiscard]] SHEAF_HOST_DEVICE uint32_t increment(uint32_t offset) const {
        uint32_t before = 0;
        asm volatile("atom.shared.add.u32 %0, [%1], 1;" : "=r"(before) : "r"(base_ + offset));
        return before;
    }

private:
    uint32_t base_;
};

SHEAF_HOST_DEVICE void await_fetches() {
    if constexpr (__CUDA_ARCH__ >= 800)
        asm volatile("cp.async.wait_all;" ::: "memory");
}

SHEAF_HOST_DEVICE uint32_t count_bits(uint32_t bits) {
    return static_cast<uint32_t>(__popc(bits));
}

SHEAF_HOST_DEVICE uint32_t funnel(uint32_t low, uint32_t high, uint32_t bits) {
    return __funnelshift_r(low, high, bits);
}

} // namespace sheaf::simt
#endif
