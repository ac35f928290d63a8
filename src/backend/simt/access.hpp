// Loads and stores of aligned words, for the host. A backend that compiles the tiles for its device
// first defines its own, and SHEAF_SIMT_DEVICE_ACCESS.
#pragma once

#include "backend/simt/word.hpp"

#include <cstring>

#ifndef SHEAF_SIMT_DEVICE_ACCESS
#ifdef SHEAF_COMPILING_FOR_DEVICE
#error "Include the backend's own loads and stores first."
#endif

namespace sheaf::simt {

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

// The low word of (high:low) >> bits.
SHEAF_HOST_DEVICE uint32_t funnel(uint32_t low, uint32_t high, uint32_t bits) {
    return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> bits);
}

} // namespace sheaf::simt
#endif
