// Whether a product can be split is known only on the GPU. So its split and its plain kernels are
// both launched, and one kind returns at once.
#pragma once

#include "support/portable.hpp"

#include <cstdint>

namespace sheaf::cuda::gemm {

// Plain sums shorter than this round so seldom that a split might err twice as much.
constexpr int least_split_mode_k = 64;

// What splitting found in A and B.
struct RangeStatistics {
    static constexpr uint32_t abnormal = 1; // an infinity, a NaN or a subnormal
    static constexpr uint32_t lossy = 2;    // a number too far below its line's largest
    static constexpr uint32_t sparse = 4;   // a stretch with too few numbers near that largest

    uint32_t flags;
    uint32_t largest_exponents[2]; // biased
    uint32_t most_zeros[2];        // in a line that has other numbers too
};

struct FallbackPredicate {
    // The verdicts. A sum that might overflow must do so in the plain mode's order.
    static constexpr uint32_t split = 1, unsplit = 2, may_overflow = 4;

    const RangeStatistics *statistics = nullptr; // without them it is open
    uint32_t terms = 0;                          // of a real sum
    int growth_bits = 0; // alpha times a sum is below 2^growth_bits of a term
    uint32_t runs_for = 0;

    [[nodiscard]] SHEAF_HOST_DEVICE uint32_t verdict() const {
        const RangeStatistics found = *statistics;
        const int term_bits =
            static_cast<int>(found.largest_exponents[0] + found.largest_exponents[1]) - 2 * 126;
        if (term_bits + growth_bits > 127)
            return may_overflow;
        // What lossy numbers drop is negligible only beside many weighty products.
        constexpr uint32_t harmful = RangeStatistics::lossy | RangeStatistics::sparse;
        // Zeros add without rounding, so they shorten a plain sum.
        const uint32_t zeros = found.most_zeros[0] + found.most_zeros[1];
        return (found.flags & RangeStatistics::abnormal) != 0 ||
                       (found.flags & harmful) == harmful ||
                       (zeros != 0 && zeros + least_split_mode_k > terms)
                   ? unsplit
                   : split;
    }

    [[nodiscard]] SHEAF_HOST_DEVICE bool skips() const {
        return statistics != nullptr && (verdict() & runs_for) == 0;
    }
};

} // namespace sheaf::cuda::gemm
