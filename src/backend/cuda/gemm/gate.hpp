// Whether a product can be split is known only on the GPU. So its split and its plain kernels are
// both launched, and one kind returns at once.
#pragma once

#include "support/portable.hpp"

#include <cstdint>

namespace sheaf::cuda::gemm {

// What splitting found in A and B.
struct Findings {
    static constexpr uint32_t abnormal = 1; // an infinity, a NaN or a subnormal
    static constexpr uint32_t lossy = 2;    // a number too far below its line's largest
    static constexpr uint32_t sparse = 4;   // a stretch with too few numbers near that largest

    uint32_t flags;
    uint32_t largest_exponents[2]; // biased
};

struct Gate {
    const Findings *findings = nullptr; // without them it is open
    int depth_bits = 0;                 // a sum has at most 2^depth_bits terms
    bool for_split = false;

    // What lossy numbers drop is negligible only beside many weighty products. A sum that might
    // overflow is left to do so in plain FP32.
    [[nodiscard]] SHEAF_SHARED bool closed() const {
        if (findings == nullptr)
            return false;
        const Findings found = *findings;
        constexpr uint32_t harmful = Findings::lossy | Findings::sparse;
        const int sum_bits =
            static_cast<int>(found.largest_exponents[0] + found.largest_exponents[1]) - 2 * 126 +
            depth_bits;
        const bool holds = (found.flags & Findings::abnormal) == 0 &&
                           (found.flags & harmful) != harmful && sum_bits <= 127;
        return holds != for_split;
    }
};

} // namespace sheaf::cuda::gemm
