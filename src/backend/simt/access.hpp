// Loads and stores of aligned words, for the host. A backend that compiles the tiles for its device
// first defines its own, and SHEAF_SIMT_DEVICE_ACCESS.
#pragma once

#include "backend/simt/word.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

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

template <class Real>
Real flushed(Real value) {
    return sizeof value == 4 && std::fpclassify(value) == FP_SUBNORMAL
               ? std::copysign(Real{0}, value)
               : value;
}

// On words of 4 or 8 bytes, and bitwise on any.
template <Atomic op, int width>
SHEAF_HOST_DEVICE void atomic(uintptr_t at, uint64_t value) {
    constexpr uint64_t sign =
        op == Atomic::min_signed || op == Atomic::max_signed ? uint64_t{1} << (8 * width - 1) : 0;
    auto target = static_cast<uint64_t>(number_of(load<width>(at)));
    if constexpr (op == Atomic::add_real) {
        using Real = std::conditional_t<width == 4, float, double>;
        using Own = std::conditional_t<width == 4, uint32_t, uint64_t>;
        const auto real = [](uint64_t bits) {
            return flushed(std::bit_cast<Real>(static_cast<Own>(bits)));
        };
        target = std::bit_cast<Own>(flushed(real(target) + real(value)));
    } else if constexpr (op == Atomic::min || op == Atomic::min_signed) {
        target = std::min(target ^ sign, value ^ sign) ^ sign;
    } else if constexpr (op == Atomic::max || op == Atomic::max_signed) {
        target = std::max(target ^ sign, value ^ sign) ^ sign;
    } else {
        target = op == Atomic::add       ? target + value
                 : op == Atomic::bit_and ? target & value
                 : op == Atomic::bit_or  ? target | value
                                         : target ^ value;
    }
    store<width>(at, word_of(target));
}

// Returns what the word held.
template <int width>
SHEAF_HOST_DEVICE uint64_t compare_and_swap(uintptr_t at, uint64_t expected, uint64_t wanted) {
    const auto found = static_cast<uint64_t>(number_of(load<width>(at)));
    if (found == expected)
        store<width>(at, word_of(wanted));
    return found;
}

SHEAF_HOST_DEVICE void back_off(uint32_t /*nanoseconds*/) {}

SHEAF_HOST_DEVICE uint32_t increment(uint32_t *counter) {
    return (*counter)++;
}

// Raises the flag. True for the one thread that found it lowered.
SHEAF_HOST_DEVICE bool claim(int64_t *flag) {
    return std::exchange(*flag, 1) == 0;
}

class Scratch {
public:
    SHEAF_HOST_DEVICE explicit Scratch(void *memory) : base_(reinterpret_cast<uintptr_t>(memory)) {}

    [[nodiscard]] SHEAF_HOST_DEVICE Scratch from(uint32_t offset) const {
        Scratch rest = *this;
        rest.base_ += offset;
        return rest;
    }

    template <int width>
    [[nodiscard]] SHEAF_HOST_DEVICE Word load(uint32_t offset) const {
        return simt::load<width>(base_ + offset);
    }

    template <int width>
    SHEAF_HOST_DEVICE void store(uint32_t offset, Word word) const {
        simt::store<width>(base_ + offset, word);
    }

    // Starts to copy a word of 4 bytes or more, which is there after await_fetches.
    template <int width>
    SHEAF_HOST_DEVICE void fetch(uint32_t offset, uintptr_t from) const {
        store<width>(offset, simt::load<width>(from));
    }

    [[nodiscard]] SHEAF_HOST_DEVICE uint32_t increment(uint32_t offset) const {
        const uint32_t before = load<4>(offset).x;
        store<4>(offset, {before + 1});
        return before;
    }

private:
    uintptr_t base_;
};

SHEAF_HOST_DEVICE void await_fetches() {}

SHEAF_HOST_DEVICE uint32_t count_bits(uint32_t bits) {
    return static_cast<uint32_t>(std::popcount(bits));
}

// The low word of (high:low) >> bits.
SHEAF_HOST_DEVICE uint32_t funnel(uint32_t low, uint32_t high, uint32_t bits) {
    return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> bits);
}

} // namespace sheaf::simt
#endif
