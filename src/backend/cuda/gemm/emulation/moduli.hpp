// The moduli of Ozaki's second scheme, and the constants that reduce a number by them.
#pragma once

#include <cstdint>

namespace sheaf::cuda::gemm::emulation {

// Fewer cannot hold the 106 bits of a product.
constexpr int fewest_moduli = 14, most_moduli = 20, choices = most_moduli - fewest_moduli + 1;

// Sums of so many products of bytes fit 31 bits.
constexpr int64_t longest_k = 1 << 16;

// The product of the moduli exceeds every result by this factor, which tells the result's sign.
constexpr double range_share = 0.49;

// A number modulo `value` is the dot product of its bytes with `weights`, plus an offset for its
// bias. All lie in the range of a signed byte.
struct Modulus {
    int32_t value;
    float reciprocal;
    int32_t root; // of -1, for complex numbers
    // For an Integer's three words: first those of its real part, then those times the root.
    uint32_t weights[2][3];
    int32_t offsets[2], sum_offset;
};

// A complex number x + iy has two residues, x + root y and x - root y. They multiply separately, so
// a complex product takes two real ones for each modulus. A *plane* is a matrix of one residue.
struct Moduli {
    Modulus each[most_moduli];
    int32_t parts;         // 1 or 2: the planes of one modulus
    double radii[choices]; // the 2-norm that a scaled row or column may have, for each count
};

const Moduli &moduli_for(bool complex);

} // namespace sheaf::cuda::gemm::emulation
