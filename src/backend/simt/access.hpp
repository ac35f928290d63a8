// Loads and stores of aligned words. On the GPU they are PTX, because clang splits wide accesses
// that it is left to choose, and pointers read from a table would be generic, not global.
#pragma once

#include "support/portable.hpp"

#include <cstdint>
#include <cstring>

namespace sheaf::simt {

constexpr uint32_t warp_threads = 32;

// Up to 16 bytes in registers. Lanes past a narrower word are zero, and cost nothing.
struct Word {
    uint32_t x = 0, y = 0, z = 0, w = 0;
};

#ifdef __CUDA_ARCH__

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

#else

// The host runs the same tiles in tests, and traps on a misaligned word as a GPU would.
template <int width>
SHEAF_HOST_DEVICE void *aligned(uintptr_t at) {
    if (at % width != 0)
        __builtin_trap();
    return reinterpret_cast<void *>(at);
}

template <int width>
SHEAF_HOST_DEVICE Word load(uintptr_t at) {
    Word word;
    std::memcpy(static_cast<void *>(&word), aligned<width>(at), width);
    return word;
}

template <int width>
SHEAF_HOST_DEVICE void store(uintptr_t at, Word word) {
    std::memcpy(aligned<width>(at), &word, width);
}

SHEAF_HOST_DEVICE void prefetch(uintptr_t at) {
    (void)*static_cast<volatile char *>(aligned<1>(at));
}

class Scratch {
public:
    SHEAF_HOST_DEVICE explicit Scratch(void *memory) : base_(reinterpret_cast<uintptr_t>(memory)) {}

    template <int width>
    [[nodiscard]] SHEAF_HOST_DEVICE Word load(uint32_t offset) const {
        return simt::load<width>(base_ + offset);
    }

    template <int width>
    SHEAF_HOST_DEVICE void store(uint32_t offset, Word word) const {
        simt::store<width>(base_ + offset, word);
    }

    [[nodiscard]] SHEAF_HOST_DEVICE uint32_t increment(uint32_t offset) const {
        const uint32_t before = load<4>(offset).x;
        store<4>(offset, {before + 1});
        return before;
    }

private:
    uintptr_t base_;
};

#endif

SHEAF_HOST_DEVICE Uint128 number_of(Word word) {
    return Uint128{uint64_t{word.w} << 32 | word.z} << 64 | (uint64_t{word.y} << 32 | word.x);
}

SHEAF_HOST_DEVICE Word word_of(Uint128 number) {
    return {static_cast<uint32_t>(number), static_cast<uint32_t>(number >> 32),
            static_cast<uint32_t>(number >> 64), static_cast<uint32_t>(number >> 96)};
}

} // namespace sheaf::simt
