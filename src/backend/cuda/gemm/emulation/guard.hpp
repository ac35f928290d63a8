// Finds the fewest moduli that keep every element within 8 roundoffs of |A||B|. doc/gemm.md has the
// proof. A *line* is a row of A or a column of B.
#pragma once

#include "backend/cuda/gemm/common/fallback.hpp"
#include "backend/cuda/gemm/emulation/residues.hpp"

namespace sheaf::cuda::gemm::emulation {

// For rounding A and B. The result's own rounding takes one more, and the rest is for the guard's.
constexpr double allowed_error = 6.9 * 0x1p-53;

// The lower bound on |A||B| counts magnitudes in steps, of which a line's mean has so many.
constexpr double steps_in_mean = 32;
constexpr uint32_t most_steps = 127;

// Bounds on the magnitude that need no root. The factors are rounded outwards.
template <int parts>
SHEAF_HOST_DEVICE double at_least_magnitude(const double (&number)[parts]) {
    if constexpr (parts == 1)
        return fabs(number[0]);
    else
        return fma(fmin(fabs(number[0]), fabs(number[1])), 0.41422,
                   fmax(fabs(number[0]), fabs(number[1])));
}

template <int parts>
SHEAF_HOST_DEVICE double at_most_magnitude(const double (&number)[parts]) {
    if constexpr (parts == 1)
        return fabs(number[0]);
    else
        return fmax(fmax(fabs(number[0]), fabs(number[1])),
                    0.7071 * (fabs(number[0]) + fabs(number[1])));
}

// Of a line, or of a piece of it.
struct Sums {
    double magnitudes = 0, squares = 0;

    template <int parts>
    SHEAF_HOST_DEVICE void add(const double (&number)[parts]) {
        magnitudes += at_least_magnitude(number);
        SHEAF_UNROLL
        for (const double part : number)
            squares = fma(part, part, squares);
    }

    SHEAF_HOST_DEVICE void add(const Sums &other) {
        magnitudes += other.magnitudes;
        squares += other.squares;
    }

    [[nodiscard]] SHEAF_HOST_DEVICE bool is_zero() const { return magnitudes == 0 && squares == 0; }

    // Then nothing overflows, and what underflows is negligible. It excludes NaN and infinity.
    [[nodiscard]] SHEAF_HOST_DEVICE bool is_in_range() const {
        return squares >= 0x1p-800 && squares <= 0x1p800;
    }
};

// What the later passes need of a line. Both are 0 for a line of zeros.
struct Line {
    double norm, steps_in_one;

    SHEAF_HOST_DEVICE static Line of(const Sums &sums, int64_t k) {
        return {sqrt(sums.squares), steps_in_mean * static_cast<double>(k) / sums.magnitudes};
    }

    // The largest power of two that keeps the line's norm within the radius.
    [[nodiscard]] SHEAF_HOST_DEVICE int scale_exponent(double radius) const {
        return norm == 0
                   ? 0
                   : static_cast<int>(static_cast<int64_t>(bits_of(radius) - bits_of(norm)) >> 52);
    }

    // The spacing of the scaled integers, in steps.
    [[nodiscard]] SHEAF_HOST_DEVICE double spacing(double radius) const {
        return power_of_two(-scale_exponent(radius)) * steps_in_one;
    }

    // A line of zeros has no error, so it must not give the least sum.
    template <int parts>
    [[nodiscard]] SHEAF_HOST_DEVICE uint32_t steps(const double (&number)[parts]) const {
        return norm == 0 ? most_steps
                         : static_cast<uint32_t>(lesser(at_most_magnitude(number) * steps_in_one,
                                                        double{most_steps}));
    }
};

// It starts as zeros.
struct Findings {
    RangeStatistics range;         // only its flags; the plain kernels run if any is set
    int32_t moduli;                // 0 until they are chosen
    uint64_t spacings[2][choices]; // the largest of A and of B, as their bits
};

// `least_sum` is a lower bound on every element of the product of the steps. Returns 0 if `most`
// moduli are too few.
SHEAF_HOST_DEVICE int moduli_needed(const Findings &found, double least_sum, int64_t k, int parts,
                                    int most) {
    const double rounding = parts == 1 ? 0.5 : 0.70711;
    for (int count = fewest_moduli; count <= most && found.range.flags == 0; ++count) {
        const double spacings = real_from(found.spacings[0][count - fewest_moduli]) +
                                real_from(found.spacings[1][count - fewest_moduli]);
        if (rounding * spacings * steps_in_mean * static_cast<double>(k) <=
            allowed_error * least_sum)
            return count;
    }
    return 0;
}

} // namespace sheaf::cuda::gemm::emulation
