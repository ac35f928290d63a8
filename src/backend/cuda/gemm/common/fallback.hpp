// Only the GPU knows whether the data allows the split or the emulated mode. So the mode's kernels
// and the plain ones are both launched, and each evaluates a predicate and returns at once if it is
// not the one to run.
#pragma once

#include "support/portable.hpp"

#include <cstdint>

namespace sheaf::cuda::gemm {

// For a shorter k, plain FP32 rounds so few times that the split mode could have twice its error.
constexpr int least_split_mode_k = 64;

// What the conversion passes found in A and B.
struct RangeStatistics {
    static constexpr uint32_t abnormal = 1; // a number, or a range, that the mode cannot hold
    static constexpr uint32_t lossy = 2;    // a number too far below its row's or column's maximum
    static constexpr uint32_t sparse = 4;   // a group with too few numbers near that maximum

    uint32_t flags;
    uint32_t largest_exponents[2]; // biased
    uint32_t most_zeros[2];        // in a row or column that is not all zeros
};

struct FallbackPredicate {
    const RangeStatistics *statistics = nullptr; // null: the kernel always runs
    uint32_t terms = 0;                          // of a real sum
    int growth_bits = 0;                         // alpha * sum < 2^growth_bits * the largest term
    bool is_fallback = false;

    [[nodiscard]] SHEAF_HOST_DEVICE bool allows_mode() const {
        const RangeStatistics found = *statistics;
        const int term_bits =
            static_cast<int>(found.largest_exponents[0] + found.largest_exponents[1]) - 2 * 126;
        if (term_bits + growth_bits >
            127) // a sum that might overflow must do so as in the plain mode
            return false;
        // The error from lossy numbers is negligible only beside many large products.
        constexpr uint32_t harmful = RangeStatistics::lossy | RangeStatistics::sparse;
        // Zeros add without rounding, so they shorten a plain sum.
        const uint32_t zeros = found.most_zeros[0] + found.most_zeros[1];
        return (found.flags & RangeStatistics::abnormal) == 0 &&
               (found.flags & harmful) != harmful &&
               (zeros == 0 || zeros + least_split_mode_k <= terms);
    }

    [[nodiscard]] SHEAF_HOST_DEVICE bool skips() const {
        return statistics != nullptr && allows_mode() == is_fallback;
    }
};

} // namespace sheaf::cuda::gemm
