// Floating-point steps that round the same on host and GPU. The host is built with
// -ffp-contract=off.
#pragma once

#include "support/portable.hpp"

#include <bit>
#include <cstdint>

namespace sheaf {

template <class Real>
SHEAF_HOST_DEVICE Real add(Real a, Real b) {
    return a + b;
}

template <class Real>
SHEAF_HOST_DEVICE Real multiply(Real a, Real b) {
    return a * b;
}

#ifdef __CUDA_ARCH__
// An explicit rounding mode is the one thing that neither compiler nor ptxas fuses.
SHEAF_HOST_DEVICE float add(float a, float b) {
    asm("add.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
SHEAF_HOST_DEVICE double add(double a, double b) {
    asm("add.rn.f64 %0, %0, %1;" : "+d"(a) : "d"(b));
    return a;
}
SHEAF_HOST_DEVICE float multiply(float a, float b) {
    asm("mul.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
SHEAF_HOST_DEVICE double multiply(double a, double b) {
    asm("mul.rn.f64 %0, %0, %1;" : "+d"(a) : "d"(b));
    return a;
}
// In PTX, so that no flag of the compiler flushes subnormals.
SHEAF_HOST_DEVICE double to_double(float value) {
    double wide = 0;
    asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(value));
    return wide;
}
SHEAF_HOST_DEVICE float to_float(double value) {
    float narrow = 0;
    asm("cvt.rn.f32.f64 %0, %1;" : "=f"(narrow) : "d"(value));
    return narrow;
}
SHEAF_HOST_DEVICE float real_from(uint32_t bits) {
    return __uint_as_float(bits);
}
SHEAF_HOST_DEVICE double real_from(uint64_t bits) {
    return __longlong_as_double(static_cast<long long>(bits));
}
SHEAF_HOST_DEVICE uint32_t bits_of(float value) {
    return __float_as_uint(value);
}
SHEAF_HOST_DEVICE uint64_t bits_of(double value) {
    return static_cast<uint64_t>(__double_as_longlong(value));
}
#else
SHEAF_HOST_DEVICE double to_double(float value) {
    return value;
}
SHEAF_HOST_DEVICE float to_float(double value) {
    return static_cast<float>(value);
}
SHEAF_HOST_DEVICE float real_from(uint32_t bits) {
    return std::bit_cast<float>(bits);
}
SHEAF_HOST_DEVICE double real_from(uint64_t bits) {
    return std::bit_cast<double>(bits);
}
SHEAF_HOST_DEVICE uint32_t bits_of(float value) {
    return std::bit_cast<uint32_t>(value);
}
SHEAF_HOST_DEVICE uint64_t bits_of(double value) {
    return std::bit_cast<uint64_t>(value);
}
#endif

template <class Number>
SHEAF_HOST_DEVICE bool is_nan(Number value) {
    return value != value; // NOLINT(misc-redundant-expression): also for integers and __float128
}

// Narrowing keeps the sign of zero.
template <class Real>
SHEAF_HOST_DEVICE bool is_negative(Real value) {
    if constexpr (sizeof(Real) == sizeof(float))
        return bits_of(value) >> 31 != 0;
    else
        return bits_of(static_cast<double>(value)) >> 63 != 0;
}

SHEAF_HOST_DEVICE uint32_t shift_to_nearest_even(uint32_t value, int places) {
    return (value + (1U << (places - 1)) - 1 + (value >> places & 1)) >> places;
}

SHEAF_HOST_DEVICE float from_bfloat16(uint16_t bits) {
    return real_from(uint32_t{bits} << 16);
}

SHEAF_HOST_DEVICE uint16_t to_bfloat16(float value) {
    constexpr uint16_t quiet_nan = 0x7FC0;
    return is_nan(value) ? quiet_nan
                         : static_cast<uint16_t>(shift_to_nearest_even(bits_of(value), 16));
}

namespace half {
constexpr int dropped_digits = 13;            // a float has 23 fraction bits, a half 10
constexpr uint32_t rebias = (127 - 15) << 23; // between the two exponents
constexpr uint32_t infinity = 0x7C00;
constexpr uint32_t least_normal = 0x0400;
} // namespace half

SHEAF_HOST_DEVICE float from_float16(uint16_t bits) {
    const uint32_t magnitude = bits & 0x7FFFU;
    const uint32_t wide = magnitude < half::least_normal
                              ? bits_of(multiply(static_cast<float>(magnitude), 0x1p-24F))
                              : (magnitude << half::dropped_digits) +
                                    half::rebias * (magnitude >= half::infinity ? 2 : 1);
    return real_from(wide | (bits & 0x8000U) << 16);
}

SHEAF_HOST_DEVICE uint16_t to_float16(float value) {
    constexpr uint16_t quiet_nan = 0x7E00;
    if (is_nan(value))
        return quiet_nan;
    const uint32_t wide = bits_of(value) & 0x7FFFFFFFU;
    // Beside 0.5 a float's last digit is worth 2^-24, a half's least subnormal.
    const uint32_t magnitude =
        real_from(wide) < 0x1p-14F
            ? bits_of(add(real_from(wide), 0.5F)) - bits_of(0.5F)
            : lesser(shift_to_nearest_even(wide - half::rebias, half::dropped_digits),
                     uint32_t{half::infinity});
    return static_cast<uint16_t>(magnitude | (bits_of(value) >> 16 & 0x8000U));
}

// Rounds towards zero, and sets the last bit if anything was lost. Rounding that to a 16-bit kind
// gives what rounding the double would, which two roundings to nearest do not.
SHEAF_HOST_DEVICE float to_odd_float(double value) {
    const float nearest = to_float(value);
    const uint64_t wanted = bits_of(value) << 1, got = bits_of(to_double(nearest)) << 1;
    return got == wanted || is_nan(value)
               ? nearest
               : real_from((bits_of(nearest) - (got > wanted ? 1 : 0)) | 1);
}

} // namespace sheaf
