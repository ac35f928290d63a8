// Arithmetic by atomic instructions, for the transfers that Transfer::commutes admits.
#pragma once

#include "backend/simt/combine.hpp"

namespace sheaf::simt {

// Ends as soon as the op would change nothing.
template <int width>
SHEAF_HOST_DEVICE void update_by_swaps(uintptr_t at, uint64_t value, int operation) {
    constexpr uint32_t longest_wait = 1 << 17; // nanoseconds
    auto seen = static_cast<uint64_t>(number_of(load<width>(at)));
    SHEAF_ROLLED
    for (uint32_t wait = 32;; wait = lesser(2 * wait, longest_wait)) {
        const uint64_t expected = seen,
                       wanted = static_cast<Unsigned<width>>(combine_lanes(seen, value, operation));
        if (wanted == expected)
            return;
        seen = compare_and_swap<width>(at, expected, wanted);
        if (seen == expected)
            return;
        back_off(wait);
        seen = compare_and_swap<width>(at, seen, seen); // read it again after the wait
    }
}

// The bits of floats are ordered as signed integers while they are positive, and the other way
// round while they are negative. A NaN is written as the bits that win every later comparison.
template <int width>
SHEAF_HOST_DEVICE void update_real_extreme(uintptr_t at, uint64_t value, bool maximum) {
    using Own = Unsigned<width>;
    constexpr Own all = ~Own{0};
    if (is_nan(real_from(static_cast<Own>(number_of(load<width>(at))))))
        return;
    if (is_nan(real_from(static_cast<Own>(value))))
        value = maximum ? all / 2 : all;
    if (value > all / 2)
        maximum ? atomic<Atomic::min, width>(at, value) : atomic<Atomic::max, width>(at, value);
    else
        maximum ? atomic<Atomic::max_signed, width>(at, value)
                : atomic<Atomic::min_signed, width>(at, value);
}

// False if it must take the loop of swaps.
template <int width>
SHEAF_HOST_DEVICE bool add_atomically(uintptr_t at, uint64_t value, bool real) {
    // The instruction for floats flushes subnormals. Beside 2^-100 or more a subnormal target is
    // rounded away, and no subnormal sum can arise.
    constexpr uint32_t least_safe_float = (127 - 100) << 23;
    if (real && width == 4 && (value & INT32_MAX) < least_safe_float)
        return false;
    real ? atomic<Atomic::add_real, width>(at, value) : atomic<Atomic::add, width>(at, value);
    return true;
}

// Of the floats that `wanted` has bits for. Zeros are common, and each would wait for its target in
// the loop of swaps. Here their loads overlap. Adding a zero can change only -0.
template <int n, class Address>
SHEAF_HOST_DEVICE uint32_t zeros_without_effect(const Word (&terms)[n], const Address (&targets)[n],
                                                uint32_t wanted) {
    constexpr uint32_t negative_zero = 1U << 31;
    uint32_t seen[n], zeros = 0;
    SHEAF_UNROLL
    for (int i = 0; i < n; ++i)
        seen[i] = (wanted >> i & 1) != 0 && (terms[i].x & ~negative_zero) == 0
                      ? load<4>(targets[i]).x
                      : negative_zero;
    SHEAF_UNROLL
    for (int i = 0; i < n; ++i)
        zeros |= seen[i] != negative_zero ? 1U << i : 0;
    return zeros;
}

template <int width>
SHEAF_HOST_DEVICE void update_word(uintptr_t at, uint64_t value, Kind kind, sheaf_op op) {
    if constexpr (width >= 4) {
        const bool real = kind >= Kind::float16, is_signed = kind <= Kind::int64;
        if (op == SHEAF_SUM && add_atomically<width>(at, value, real))
            return;
        if (real && op != SHEAF_SUM)
            return update_real_extreme<width>(at, value, op == SHEAF_MAX);
        if (op == SHEAF_MIN)
            return is_signed ? atomic<Atomic::min_signed, width>(at, value)
                             : atomic<Atomic::min, width>(at, value);
        if (op == SHEAF_MAX)
            return is_signed ? atomic<Atomic::max_signed, width>(at, value)
                             : atomic<Atomic::max, width>(at, value);
    }
    if (op == SHEAF_BAND)
        return atomic<Atomic::bit_and, width>(at, value);
    if (op == SHEAF_BOR)
        return atomic<Atomic::bit_or, width>(at, value);
    // For LXOR the target first becomes 0 or 1, which it then stays.
    if (const bool logical = op == SHEAF_LXOR; op != SHEAF_BXOR)
        update_by_swaps<width>(at, logical ? 0 : value,
                               Operation::code(kind, logical ? SHEAF_LOR : op));
    if (op == SHEAF_BXOR || op == SHEAF_LXOR)
        atomic<Atomic::bit_xor, width>(at, op == SHEAF_BXOR ? value : value != 0 ? 1 : 0);
}

// A call, so that each kernel holds this code once.
SHEAF_HOST_DEVICE_NOINLINE void update_atomically(uintptr_t at, uint64_t value, int operation) {
    const Kind kind = Operation::kind(operation);
    const sheaf_op op = Operation::op(operation);
    const int size = size_of(kind);
    size == 8   ? update_word<8>(at, value, kind, op)
    : size == 4 ? update_word<4>(at, value, kind, op)
    : size == 2 ? update_word<2>(at, value, kind, op)
                : update_word<1>(at, value, kind, op);
}

// The same, with sums inline.
template <int width>
SHEAF_HOST_DEVICE void update_atomically(uintptr_t at, Word word, int operation) {
    const auto value = static_cast<uint64_t>(number_of(word));
    if constexpr (width >= 4)
        if (Operation::op(operation) == SHEAF_SUM &&
            add_atomically<width>(at, value, Operation::kind(operation) >= Kind::float16))
            return;
    update_atomically(at, value, operation);
}

} // namespace sheaf::simt
