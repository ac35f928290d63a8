// From residues to a double, by the Chinese remainder theorem in exact integers.
#pragma once

#include "backend/cuda/gemm/emulation/residues.hpp"

namespace sheaf::cuda::gemm::emulation {

// A long number has limbs of 16 bits, the lowest first. All are shifted left, so that the product
// of the moduli reaches the top bit.
constexpr int limbs = 10;

// A part of the result is the sum of each plane's residue times its weight, modulo `product`.
struct Reconstruction {
    // Those of two planes lie side by side. Planes that are not in use have zeros.
    alignas(16) uint16_t weights[most_moduli][2][limbs][2]; // by pair of planes, and part
    int32_t product[limbs];
    int32_t shift;
};

SHEAF_HOST_DEVICE void multiply_limbs(int32_t (&number)[limbs], int32_t factor) {
    int32_t carry = 0;
    for (int32_t &limb : number) {
        carry += limb * factor;
        limb = carry & 0xFFFF;
        carry >>= 16;
    }
}

// The product of the first `count` moduli but the one at `without`, times 2^shift.
SHEAF_HOST_DEVICE void multiply_moduli(int32_t (&product)[limbs], const Moduli &moduli, int count,
                                       int without, int shift) {
    for (int limb = 0; limb < limbs; ++limb)
        product[limb] = limb == shift / 16 ? 1 << shift % 16 : 0;
    for (int index = 0; index < count; ++index)
        multiply_limbs(product, index == without ? 1 : moduli.each[index].value);
}

SHEAF_HOST_DEVICE int32_t inverse_modulo(int32_t number, int32_t modulus) {
    int32_t inverse = 1;
    for (int32_t product = number; product != 1; ++inverse)
        product += product + number < modulus ? number : number - modulus;
    return inverse;
}

// Fills in one modulus's weights, and for the first also the rest. The table starts as zeros.
SHEAF_HOST_DEVICE void add_weights(Reconstruction &table, const Moduli &moduli, int count,
                                   int index) {
    const Modulus &modulus = moduli.each[index];
    const double radius = moduli.radii[count - fewest_moduli];
    const int shift =
        16 * limbs - 1 - (static_cast<int>(bits_of(radius * radius / range_share) >> 52) - 1023);
    if (index == 0) {
        multiply_moduli(table.product, moduli, count, -1, shift);
        table.shift = shift;
    }
    int32_t cofactor[limbs], its_residue = moduli.parts;
    multiply_moduli(cofactor, moduli, count, index, shift);
    for (int other = 0; other < count; ++other)
        its_residue = its_residue * (other == index ? 1 : moduli.each[other].value) % modulus.value;
    // From the residues r and s, x is (r + s) / 2 and y is (s - r) root / 2.
    const int32_t inverse = inverse_modulo(its_residue, modulus.value);
    for (int part = 0; part < moduli.parts; ++part)
        for (int own = 0; own < moduli.parts; ++own) {
            const int32_t factor = part == 0  ? 1
                                   : own == 1 ? modulus.root
                                              : modulus.value - modulus.root;
            int32_t weight[limbs];
            for (int limb = 0; limb < limbs; ++limb)
                weight[limb] = cofactor[limb];
            multiply_limbs(weight, inverse * factor % modulus.value);
            const int plane = index * moduli.parts + own;
            for (int limb = 0; limb < limbs; ++limb)
                table.weights[plane / 2][part][limb][plane % 2] =
                    static_cast<uint16_t>(weight[limb]);
        }
}

// Adds the terms of two planes. Their residues are the low or the high two bytes.
template <bool high>
SHEAF_HOST_DEVICE void add_two_terms(int32_t &limb, uint32_t weights, uint32_t residues) {
#ifdef __CUDA_ARCH__
    if constexpr (high) // NOLINT(bugprone-branch-clone): the text differs
        asm("dp2a.hi.u32.s32 %0, %1, %2, %0;" : "+r"(limb) : "r"(weights), "r"(residues));
    else
        asm("dp2a.lo.u32.s32 %0, %1, %2, %0;" : "+r"(limb) : "r"(weights), "r"(residues));
#else
    for (const int at : {0, 1})
        limb += static_cast<uint16_t>(weights >> 16 * at) *
                static_cast<int8_t>(residues >> (high ? 16 : 0) >> 8 * at);
#endif
}

// The member of the sum's class that is nearest to zero, still shifted. It errs by one roundoff,
// and by 2^-147 of the product of the moduli.
SHEAF_HOST_DEVICE double reduced_sum(const int32_t (&sum)[limbs], const Reconstruction &table) {
    const auto top_of = [](const int32_t (&number)[limbs]) {
        return fmaf(static_cast<float>(number[limbs - 1]), 0x1p16F,
                    static_cast<float>(number[limbs - 2]));
    };
    const auto quotient =
        static_cast<int32_t>(bits_of(fmaf(top_of(sum), 1 / top_of(table.product), float_rounder)) -
                             bits_of(float_rounder));
    uint32_t digits[limbs];
    int32_t carry = 0;
    SHEAF_UNROLL
    for (int limb = 0; limb < limbs; ++limb) {
        carry = (carry >> 16) + sum[limb] - quotient * table.product[limb];
        digits[limb] = static_cast<uint32_t>(carry) & 0xFFFF;
    }
    const auto two = [&](int limb) { return uint64_t{digits[limb + 1] << 16 | digits[limb]}; };
    const double high =
        static_cast<double>(int64_t{carry} * (int64_t{1} << 32) + static_cast<int64_t>(two(7))) *
        0x1p48;
    const auto middle = static_cast<double>(uint64_t{digits[6]} << 32 | two(4));
    const auto low = static_cast<double>(two(2) << 32 | two(0));
    const double upper = add(high, middle), dropped = add(middle, -add(upper, -high));
    return fma(upper, 0x1p64, fma(dropped, 0x1p64, low));
}

} // namespace sheaf::cuda::gemm::emulation
