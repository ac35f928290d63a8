// From a double to its residues. Few of the steps are FP64, since most chips have little of it.
#pragma once

#include "backend/cuda/gemm/emulation/moduli.hpp"
#include "backend/interface/floats.hpp"

#include <cmath>

namespace sheaf::cuda::gemm::emulation {

// Adding it to a smaller number rounds that to an integer, which its bits then count.
constexpr double rounder = 0x1.8p52;
constexpr float float_rounder = 0x1.8p23F;

constexpr uint32_t word_bias = 1U << 31;
constexpr int low_bits = 48;

// 2^48 high + low, below 2^79. The first two words are the bits of low + rounder, and the third is
// high + word_bias.
struct Integer {
    uint32_t words[3];
};

SHEAF_HOST_DEVICE double power_of_two(int exponent) {
    return real_from(static_cast<uint64_t>(exponent + 1023) << 52);
}

SHEAF_HOST_DEVICE Integer nearest_integer(double value) {
    const auto high = static_cast<uint32_t>(bits_of(fma(value, 0x1p-48, rounder)));
    const uint64_t low =
        bits_of(add(fma(static_cast<double>(static_cast<int32_t>(high)), -0x1p48, value), rounder));
    return {{static_cast<uint32_t>(low), static_cast<uint32_t>(low >> 32), high ^ word_bias}};
}

// The bytes are unsigned, and the weights signed.
SHEAF_HOST_DEVICE int32_t add_dot_product(int32_t sum, uint32_t bytes, uint32_t weights) {
#ifdef __CUDA_ARCH__
    asm("dp4a.u32.s32 %0, %1, %2, %3;" : "=r"(sum) : "r"(bytes), "r"(weights), "r"(sum));
#else
    for (int bit = 0; bit < 32; bit += 8)
        sum += static_cast<uint8_t>(bytes >> bit) * static_cast<int8_t>(weights >> bit);
#endif
    return sum;
}

SHEAF_HOST_DEVICE int32_t add_dot_product(int32_t sum, const Integer &number,
                                          const uint32_t (&weights)[3]) {
    SHEAF_UNROLL
    for (int word = 0; word < 3; ++word)
        sum = add_dot_product(sum, number.words[word], weights[word]);
    return sum;
}

// Dot products start from this, so that they end as the bits of a float.
SHEAF_HOST_DEVICE int32_t as_float_bits(int32_t small) {
    return static_cast<int32_t>(bits_of(float_rounder)) + small;
}

// The low byte of the result is the residue nearest to zero of a number below 2^20.
SHEAF_HOST_DEVICE uint32_t least_residue(int32_t float_bits, const Modulus &modulus) {
    const auto bits = static_cast<uint32_t>(float_bits);
    const float quotient =
        fmaf(add(real_from(bits), -float_rounder), modulus.reciprocal, float_rounder);
    return bits - bits_of(quotient) * static_cast<uint32_t>(modulus.value);
}

// In their low bytes.
template <int parts>
SHEAF_HOST_DEVICE void residues_of(const Integer (&number)[parts], const Modulus &modulus,
                                   uint32_t (&residues)[parts]) {
    const int32_t real =
        add_dot_product(as_float_bits(modulus.offsets[0]), number[0], modulus.weights[0]);
    if constexpr (parts == 1) {
        residues[0] = least_residue(real, modulus);
    } else {
        const int32_t imaginary =
            add_dot_product(modulus.offsets[1], number[1], modulus.weights[1]);
        residues[0] = least_residue(real + imaginary, modulus);
        residues[1] = least_residue(real - imaginary, modulus);
    }
}

SHEAF_HOST_DEVICE uint32_t residue_of_sum(int32_t sum, const Modulus &modulus) {
    return least_residue(add_dot_product(as_float_bits(modulus.sum_offset),
                                         static_cast<uint32_t>(sum) ^ word_bias,
                                         modulus.weights[0][0]),
                         modulus);
}

} // namespace sheaf::cuda::gemm::emulation
