// Division by a constant known on the host, as one multiplication and one shift.
#pragma once

#include "support/portable.hpp"

#include <bit>
#include <cstdint>
#include <type_traits>

namespace sheaf {

SHEAF_HOST_DEVICE uint32_t high_product(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
    return __umulhi(a, b);
#else
    return static_cast<uint32_t>(uint64_t{a} * b >> 32);
#endif
}

SHEAF_HOST_DEVICE uint64_t high_product(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
    return __umul64hi(a, b);
#else
    return static_cast<uint64_t>(Uint128{a} * b >> 64);
#endif
}

// Exact for dividends whose top bit is clear: that spare bit lets the multiplier fit a word.
template <class Word>
struct Divider {
    Word divisor;
    Word multiplier;
    Word shift;

    static Divider by(Word divisor) {
        if (divisor == 1)
            return {1, 0, 0};
        const auto shift = static_cast<Word>(std::bit_width(static_cast<Word>(divisor - 1)) - 1);
        using Double = std::conditional_t<sizeof(Word) == 4, uint64_t, Uint128>;
        const Double scaled = Double{1} << (8 * sizeof(Word) + shift);
        return {divisor, static_cast<Word>((scaled - 1) / divisor + 1), shift};
    }

    // For callers that know the divisor to be 2 or more.
    [[nodiscard]] SHEAF_HOST_DEVICE Word proper_quotient(Word dividend) const {
        return high_product(dividend, multiplier) >> static_cast<uint32_t>(shift);
    }

    [[nodiscard]] SHEAF_HOST_DEVICE Word quotient(Word dividend) const {
        return multiplier == 0 ? dividend : proper_quotient(dividend);
    }
};

} // namespace sheaf
