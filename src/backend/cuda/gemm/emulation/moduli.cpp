#include "backend/cuda/gemm/emulation/moduli.hpp"

#include "backend/cuda/gemm/emulation/residues.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace sheaf::cuda::gemm::emulation {
namespace {

// 0 if there is none.
int root_of_minus_one(int modulus) {
    for (int root = 1; root < modulus; ++root)
        if ((root * root + 1) % modulus == 0)
            return root;
    return 0;
}

Modulus modulus_of(int value, int root) {
    const auto reduced = [&](Int128 number) {
        const auto residue = static_cast<int>((number % value + value) % value);
        return 2 * residue >= value ? residue - value : residue;
    };
    Modulus modulus{value, 1 / static_cast<float>(value), root, {},
                    {},    reduced(-Int128{word_bias})};
    for (const int part : {0, 1}) {
        const Int128 factor = part == 0 ? 1 : root;
        for (int byte = 0; byte < 12; ++byte) {
            const int bit = byte < 8 ? 8 * byte : low_bits + 8 * (byte - 8);
            modulus.weights[part][byte / 4] |=
                uint32_t{static_cast<uint8_t>(reduced(factor << bit))} << byte % 4 * 8;
        }
        modulus.offsets[part] =
            reduced(-factor * (bits_of(rounder) + (Int128{word_bias} << low_bits)));
    }
    return modulus;
}

// The largest that fit a byte and have no common factor. Complex ones are odd, since the parts are
// recovered by halving.
Moduli largest_moduli(bool complex) {
    Moduli moduli{{}, complex ? 2 : 1, {}};
    double product = 1;
    for (int count = 0, value = 256; count < most_moduli; --value) {
        const int root = complex ? root_of_minus_one(value) : 0;
        if ((complex && (root == 0 || value % 2 == 0)) ||
            std::ranges::any_of(
                std::span(moduli.each, static_cast<size_t>(count)),
                [&](const Modulus &other) { return std::gcd(other.value, value) > 1; }))
            continue;
        moduli.each[count++] = modulus_of(value, root);
        product *= value;
        if (count >= fewest_moduli)
            moduli.radii[count - fewest_moduli] = std::sqrt(range_share * product);
    }
    return moduli;
}

} // namespace

const Moduli &moduli_for(bool complex) {
    static const Moduli of_reals = largest_moduli(false), of_complex = largest_moduli(true);
    return complex ? of_complex : of_reals;
}

} // namespace sheaf::cuda::gemm::emulation
