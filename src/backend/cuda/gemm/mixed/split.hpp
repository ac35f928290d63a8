// A float as TF32 or as two halves, and when that is accurate enough. doc/architecture.md has the
// bounds.
#pragma once

#include "backend/interface/floats.hpp"

namespace sheaf::cuda::gemm::mixed {

// The low part is stored this much larger, which keeps it clear of a half's subnormals.
constexpr float low_scale = 0x1p11F;

// A stage holds this many values of k: their high parts, and then their low parts.
constexpr int group_k = 32;

// After scaling, a number below `least_exact` loses digits, and one below `least_large` is small.
constexpr float least_exact = 0x1p-13F, least_large = 8;
constexpr int most_small_in_group = group_k / 4;

constexpr uint32_t float_fraction_bits = 23, float_bias = 127;

// These order as the magnitudes do, with NaN above infinity.
SHEAF_HOST_DEVICE uint32_t magnitude_bits(float value) {
    return bits_of(value) & 0x7FFFFFFFU;
}

SHEAF_HOST_DEVICE bool is_zero_or_normal(uint32_t magnitude) {
    constexpr uint32_t least_normal = 1U << float_fraction_bits;
    return magnitude == 0 || magnitude - least_normal < 254 * least_normal;
}

// Rounds to nearest, and ties to even.
SHEAF_HOST_DEVICE float to_tf32(float value) {
    constexpr uint32_t last_bit = 1 << 13, infinity = 0x7F800000, quiet_nan = 0x7FC00000;
    const uint32_t bits = bits_of(value), odd = bits / last_bit % 2;
    return real_from(magnitude_bits(value) > infinity
                         ? quiet_nan
                         : (bits + last_bit / 2 - 1 + odd) & ~(last_bit - 1));
}

// The power of two that scales a row's or column's maximum into [2^14, 2^15).
SHEAF_HOST_DEVICE int scale_exponent(uint32_t largest) {
    return 14 + int{float_bias} - static_cast<int>(largest >> float_fraction_bits);
}

// A power of two, held as the product of two floats since it may be out of FP32's range.
// Multiplying two scales is still exact.
struct Scale {
    float first, second;

    SHEAF_HOST_DEVICE static Scale of(int exponent) {
        const auto power = [](int half) {
            return real_from(static_cast<uint32_t>(half + int{float_bias}) << float_fraction_bits);
        };
        return {power(exponent >> 1), power(exponent - (exponent >> 1))};
    }

    SHEAF_HOST_DEVICE static Scale undoing(uint32_t largest) {
        return of(-scale_exponent(largest));
    }

    SHEAF_HOST_DEVICE Scale operator*(const Scale &other) const {
        return {first * other.first, second * other.second};
    }
    SHEAF_HOST_DEVICE float operator()(float value) const { return value * first * second; }
};

struct Halves {
    uint16_t high, low;
};

SHEAF_HOST_DEVICE Halves split(float scaled) {
    Halves halves{};
#ifdef __CUDA_ARCH__
    float rounded = 0;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(halves.high) : "f"(scaled));
    asm("cvt.f32.f16 %0, %1;" : "=f"(rounded) : "h"(halves.high));
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(halves.low) : "f"((scaled - rounded) * low_scale));
#else
    halves.high = to_float16(scaled);
    halves.low = to_float16((scaled - from_float16(halves.high)) * low_scale);
#endif
    return halves;
}

} // namespace sheaf::cuda::gemm::mixed
