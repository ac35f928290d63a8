// The loads and stores of simt/access.hpp, in PTX. Left to choose, clang splits wide accesses, and
// pointers that were read from a table would be generic, not global.
#pragma once

#include "backend/simt/word.hpp"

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

// A block's shared memory, by byte offset.
class Scratch {
public:
    SHEAF_HOST_DEVICE explicit Scratch(void *memory)
        : base_(static_cast<uint32_t>(__cvta_generic_to_shared(memory))) {}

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

    [[nodiscard]] SHEAF_HOST_DEVICE uint32_t increment(uint32_t offset) const {
        uint32_t before = 0;
        asm volatile("atom.shared.add.u32 %0, [%1], 1;" : "=r"(before) : "r"(base_ + offset));
        return before;
    }

private:
    uint32_t base_;
};

SHEAF_HOST_DEVICE uint32_t funnel(uint32_t low, uint32_t high, uint32_t bits) {
    return __funnelshift_r(low, high, bits);
}

} // namespace sheaf::simt
#endif
