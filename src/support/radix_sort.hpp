// A stable sort of many words by some of their bits, in linear time.
#pragma once

#include "support/huge_pages.hpp"

#include <array>
#include <numeric>

namespace sheaf {

// By the bits from `low` up to `high`. There are fewer than 2^32 words.
inline void radix_sort(std::vector<uint64_t> &words, int low, int high) {
    constexpr int digit_bits = 11;
    constexpr uint64_t digits = 1 << digit_bits;
    std::vector<uint64_t> other;
    reserve_in_huge_pages(other, words.capacity());
    other.resize(words.size());
    for (int shift = low; shift < high; shift += digit_bits) {
        std::array<uint32_t, digits> places{};
        for (const uint64_t word : words)
            ++places[(word >> shift) % digits];
        std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
        for (const uint64_t word : words)
            other[places[(word >> shift) % digits]++] = word;
        words.swap(other);
    }
}

} // namespace sheaf
