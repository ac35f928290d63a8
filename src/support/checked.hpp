// 64-bit arithmetic that refuses to overflow. `what` names the quantity in the message.
#pragma once

#include "support/error.hpp"
#include "support/portable.hpp"

#include <cstdint>

namespace sheaf {

// INT64_MIN is refused too, so that every stride and offset can be negated.
inline int64_t narrow(Int128 value, const char *what) {
    if (value > INT64_MAX || value < -INT64_MAX)
        fail(SHEAF_ERR_OVERFLOW, what, " does not fit 64 bits");
    return static_cast<int64_t>(value);
}

inline int64_t checked_add(int64_t a, int64_t b, const char *what) {
    int64_t sum = 0;
    if (__builtin_add_overflow(a, b, &sum) || sum == INT64_MIN)
        fail(SHEAF_ERR_OVERFLOW, what, " does not fit 64 bits: ", a, " + ", b);
    return sum;
}

inline int64_t checked_sub(int64_t a, int64_t b, const char *what) {
    int64_t difference = 0;
    if (__builtin_sub_overflow(a, b, &difference) || difference == INT64_MIN)
        fail(SHEAF_ERR_OVERFLOW, what, " does not fit 64 bits: ", a, " - ", b);
    return difference;
}

inline int64_t checked_mul(int64_t a, int64_t b, const char *what) {
    int64_t product = 0;
    if (__builtin_mul_overflow(a, b, &product) || product == INT64_MIN)
        fail(SHEAF_ERR_OVERFLOW, what, " does not fit 64 bits: ", a, " * ", b);
    return product;
}

// For a >= 0 and b > 0.
constexpr int64_t divide_up(int64_t a, int64_t b) {
    return a / b + (a % b != 0 ? 1 : 0);
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
    return divide_up(value, multiple) * multiple;
}

} // namespace sheaf
