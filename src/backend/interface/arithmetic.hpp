// What each op does to one element. Host and GPU compile this same code, so they give the same
// bits.
#pragma once

#include "backend/interface/floats.hpp"
#include "layout/kind.hpp"

#include <type_traits>

namespace sheaf {

template <int bytes>
using Unsigned = std::conditional_t<
    bytes <= 1, uint8_t,
    std::conditional_t<bytes <= 2, uint16_t,
                       std::conditional_t<bytes <= 4, uint32_t,
                                          std::conditional_t<bytes <= 8, uint64_t, Uint128>>>>;

// The packed bytes of an element, as a little-endian number.
template <Kind kind>
using Bits = Unsigned<size_of(kind)>;

template <sheaf_op op, bool is_signed, class U>
SHEAF_HOST_DEVICE U combine_integers(U a, U b) {
    using Wide = decltype(a + 0U); // short operands would be promoted to int, which may not wrap
    constexpr U sign = is_signed ? static_cast<U>(U{1} << (8 * sizeof(U) - 1)) : U{0};
    switch (op) {
    case SHEAF_SUM:
        return static_cast<U>(Wide{a} + b);
    case SHEAF_PROD:
        return static_cast<U>(Wide{a} * b);
    case SHEAF_MIN:
        return (b ^ sign) < (a ^ sign) ? b : a;
    case SHEAF_MAX:
        return (a ^ sign) < (b ^ sign) ? b : a;
    case SHEAF_LAND:
        return a != 0 && b != 0;
    case SHEAF_LOR:
        return a != 0 || b != 0;
    case SHEAF_LXOR:
        return (a != 0) != (b != 0);
    case SHEAF_BAND:
        return a & b;
    case SHEAF_BOR:
        return a | b;
    default:
        return a ^ b;
    }
}

template <sheaf_op op, class Real>
SHEAF_HOST_DEVICE Real combine_reals(Real a, Real b) {
    if constexpr (op == SHEAF_SUM)
        return add(a, b);
    else if constexpr (op == SHEAF_PROD)
        return multiply(a, b);
    else if (is_nan(a) || is_nan(b))
        return is_nan(a) ? a : b;
    else
        return (a < b || (a == b && is_negative(a))) == (op == SHEAF_MIN) ? a : b;
}

template <class Real>
struct Complex {
    Real re, im;
};

template <sheaf_op op, class Real>
SHEAF_HOST_DEVICE Complex<Real> combine_complex(Complex<Real> a, Complex<Real> b) {
    if constexpr (op == SHEAF_SUM)
        return {add(a.re, b.re), add(a.im, b.im)};
    else
        return {add(multiply(a.re, b.re), -multiply(a.im, b.im)),
                add(multiply(a.re, b.im), multiply(a.im, b.re))};
}

template <sheaf_op op, class Value, class Where>
SHEAF_HOST_DEVICE bool source_wins(Value target, Where target_at, Value source, Where source_at) {
    if (is_nan(target) != is_nan(source))
        return is_nan(source);
    if (is_nan(target) || target == source)
        return source_at < target_at;
    return (source < target) == (op == SHEAF_MINLOC);
}

template <class Value, class U>
SHEAF_HOST_DEVICE Value field(U bits, int first_byte) {
    const auto own = static_cast<Unsigned<sizeof(Value)>>(bits >> (8 * first_byte));
    if constexpr (std::is_floating_point_v<Value>)
        return real_from(own);
    else
        return static_cast<Value>(own);
}

template <sheaf_op op, class Value, class Where, class U>
SHEAF_HOST_DEVICE U combine_pairs(U a, U b) {
    constexpr int second = sizeof(Value);
    return source_wins<op>(field<Value>(a, 0), field<Where>(a, second), field<Value>(b, 0),
                           field<Where>(b, second))
               ? b
               : a;
}

template <sheaf_op op, class Real, class U>
SHEAF_HOST_DEVICE U combine_complex_bits(U a, U b) {
    constexpr int second = sizeof(Real);
    const Complex<Real> result = combine_complex<op, Real>(
        {field<Real>(a, 0), field<Real>(a, second)}, {field<Real>(b, 0), field<Real>(b, second)});
    return U{bits_of(result.im)} << (8 * second) | bits_of(result.re);
}

// For every kind that is not among host_only_kinds.
template <Kind kind, sheaf_op op>
SHEAF_HOST_DEVICE Bits<kind> combine(Bits<kind> a, Bits<kind> b) {
    if constexpr (kind <= Kind::uint64)
        return combine_integers<op, (kind >= Kind::int8 && kind <= Kind::int128)>(a, b);
    // A float holds over twice the digits of these two, so rounding twice does no harm.
    else if constexpr (kind == Kind::float16)
        return to_float16(combine_reals<op>(from_float16(a), from_float16(b)));
    else if constexpr (kind == Kind::bfloat16)
        return to_bfloat16(combine_reals<op>(from_bfloat16(a), from_bfloat16(b)));
    else if constexpr (kind == Kind::float32 || kind == Kind::float64)
        return bits_of(combine_reals<op>(real_from(a), real_from(b)));
    else if constexpr (kind == Kind::complex_float)
        return combine_complex_bits<op, float>(a, b);
    else if constexpr (kind == Kind::complex_double)
        return combine_complex_bits<op, double>(a, b);
    else if constexpr (kind == Kind::float_int)
        return combine_pairs<op, float, int32_t>(a, b);
    else if constexpr (kind == Kind::double_int)
        return combine_pairs<op, double, int32_t>(a, b);
    else if constexpr (kind == Kind::long_int)
        return combine_pairs<op, int64_t, int32_t>(a, b);
    else if constexpr (kind == Kind::two_int)
        return combine_pairs<op, int32_t, int32_t>(a, b);
    else if constexpr (kind == Kind::short_int)
        return combine_pairs<op, int16_t, int32_t>(a, b);
    else if constexpr (kind == Kind::two_float)
        return combine_pairs<op, float, float>(a, b);
    else
        return combine_pairs<op, double, double>(a, b);
}

// Whether the GPU has an atomic instruction for it, or the target soon stops changing, so that a
// loop of compare-and-swap ends. For the rest such a loop would crawl where targets repeat often.
SHEAF_HOST_DEVICE constexpr bool has_atomic(Kind kind, sheaf_op op, bool unordered) {
    const bool integer = kind <= Kind::uint64 && kind != Kind::int128;
    const bool real = kind >= Kind::float16 && kind <= Kind::float64;
    if (op == SHEAF_SUM)
        return size_of(kind) >= 4 && (integer || (real && unordered));
    return op != SHEAF_PROD && (integer || real);
}

// The steps of a transform, for the four kinds that it takes.
template <Kind kind>
SHEAF_HOST_DEVICE double widen_real(Bits<kind> bits) {
    if constexpr (kind == Kind::float16)
        return to_double(from_float16(bits));
    else if constexpr (kind == Kind::bfloat16)
        return to_double(from_bfloat16(bits));
    else if constexpr (kind == Kind::float32)
        return to_double(real_from(bits));
    else
        return real_from(bits);
}

template <Kind kind>
SHEAF_HOST_DEVICE Bits<kind> round_real(double value) {
    if constexpr (kind == Kind::float16)
        return to_float16(to_odd_float(value));
    else if constexpr (kind == Kind::bfloat16)
        return to_bfloat16(to_odd_float(value));
    else if constexpr (kind == Kind::float32)
        return bits_of(to_float(value));
    else
        return bits_of(value);
}

// Calls f.template operator()<kind>() for one of those four.
template <class F>
SHEAF_HOST_DEVICE auto with_real_kind(Kind kind, const F &f) {
    if (kind == Kind::float64)
        return f.template operator()<Kind::float64>();
    if (kind == Kind::float32)
        return f.template operator()<Kind::float32>();
    if (kind == Kind::float16)
        return f.template operator()<Kind::float16>();
    return f.template operator()<Kind::bfloat16>();
}

// A kind and an op as one small number, for with_constant.
struct Operation {
    static constexpr int ops = SHEAF_MAXLOC + 1;
    static constexpr int limit = kind_limit * ops;

    SHEAF_HOST_DEVICE static constexpr int code(Kind kind, sheaf_op op) {
        return static_cast<int>(kind) * ops + static_cast<int>(op);
    }
    SHEAF_HOST_DEVICE static constexpr Kind kind(int code) { return static_cast<Kind>(code / ops); }
    SHEAF_HOST_DEVICE static constexpr sheaf_op op(int code) {
        return static_cast<sheaf_op>(code % ops);
    }
    SHEAF_HOST_DEVICE static constexpr bool defined(int code) {
        return op(code) != SHEAF_REPLACE && defined_on(op(code), kind(code));
    }
    SHEAF_HOST_DEVICE static constexpr bool host_only(int code) {
        return (host_only_kinds >> (code / ops) & 1) != 0;
    }
};

} // namespace sheaf
