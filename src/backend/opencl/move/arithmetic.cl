// What each op does to an element, with the bits that backend/interface/arithmetic.hpp gives. The
// host sends no kind that the device cannot compute so.
#pragma OPENCL FP_CONTRACT OFF
#if DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

enum Kind {
    kind_none,
    kind_byte,
    kind_boolean,
    kind_int8,
    kind_int16,
    kind_int32,
    kind_int64,
    kind_int128,
    kind_uint8,
    kind_uint16,
    kind_uint32,
    kind_uint64,
    kind_float16,
    kind_bfloat16,
    kind_float32,
    kind_float64,
    kind_complex_float = 18,
    kind_complex_double,
    kind_float_int = 22,
    kind_double_int,
    kind_long_int,
    kind_two_int,
    kind_short_int,
    kind_two_float = 28,
    kind_two_double
};

enum Op {
    op_replace,
    op_sum,
    op_prod,
    op_min,
    op_max,
    op_land,
    op_lor,
    op_lxor,
    op_band,
    op_bor,
    op_bxor,
    op_minloc,
    op_maxloc,
    op_count
};

enum { kind_spacing = 64 };

constant uchar kind_sizes[] = {1, 1,  1,  1, 2,  4,  8,  16, 1,  2,  4, 8, 2,  2, 4,
                               8, 16, 16, 8, 16, 32, 32, 8,  12, 12, 8, 6, 20, 8, 16};

INLINE ulong combine_logically(int op, bool a, bool b) {
    return op == op_land ? a && b : op == op_lor ? a || b : a != b;
}

// Integers of any size. The caller cuts the result to that size.
INLINE Word combine_integers(int op, Word a, Word b, Word sign) {
    const Word left = a ^ sign, right = b ^ sign;
    const bool less = left.y != right.y ? left.y < right.y : left.x < right.x;
    switch (op) {
    case op_sum:
        return (Word)(a.x + b.x, a.y + b.y + (a.x + b.x < a.x ? 1 : 0));
    case op_prod:
        return (Word)(a.x * b.x, mul_hi(a.x, b.x) + a.x * b.y + a.y * b.x);
    case op_min:
        return less ? a : b;
    case op_max:
        return less ? b : a;
    case op_band:
        return a & b;
    case op_bor:
        return a | b;
    case op_bxor:
        return a ^ b;
    default:
        return (Word)(combine_logically(op, (a.x | a.y) != 0, (b.x | b.y) != 0), 0);
    }
}

// How two numbers compare. A NaN comes before all else, in either direction.
enum Rank { rank_less, rank_equal, rank_greater, rank_first_is_nan, rank_second_is_nan };
#define RANK(a, b) ((a) < (b) ? rank_less : (a) == (b) ? rank_equal : rank_greater)

#define DEFINE_REALS(Real)                                                                         \
    INLINE Real combine_##Real(int op, Real a, Real b) {                                           \
        if (op == op_sum)                                                                          \
            return a + b;                                                                          \
        if (op == op_prod)                                                                         \
            return a * b;                                                                          \
        if (isnan(a) || isnan(b))                                                                  \
            return isnan(a) ? a : b;                                                               \
        return (a < b || (a == b && signbit(a))) == (op == op_min) ? a : b;                        \
    }                                                                                              \
    INLINE Real##2 combine_complex_##Real(int op, Real##2 a, Real##2 b) {                          \
        const Real rr = a.x * b.x, ii = a.y * b.y, ri = a.x * b.y, ir = a.y * b.x;                 \
        return op == op_sum ? a + b : (Real##2)(rr - ii, ri + ir);                                 \
    }                                                                                              \
    INLINE enum Rank rank_##Real(Real a, Real b) {                                                 \
        return isnan(a) && isnan(b) ? rank_equal                                                   \
               : isnan(a)           ? rank_first_is_nan                                            \
               : isnan(b)           ? rank_second_is_nan                                           \
                                    : RANK(a, b);                                                  \
    }
DEFINE_REALS(float)
#if DOUBLES
DEFINE_REALS(double)
#endif

// `earlier`: the source's location comes before the target's.
INLINE bool source_wins(int op, enum Rank target_to_source, bool earlier) {
    return target_to_source == rank_equal ? earlier
           : target_to_source >= rank_first_is_nan
               ? target_to_source == rank_second_is_nan
               : (target_to_source == rank_greater) == (op == op_minloc);
}

INLINE uint shift_to_nearest_even(uint value, int places) {
    return (value + (1U << (places - 1)) - 1 + (value >> places & 1)) >> places;
}

enum { half_dropped_digits = 13, half_rebias = (127 - 15) << 23, half_infinity = 0x7C00 };

// For the three kinds of up to 32 bits.
INLINE float to_float(int kind, uint bits) {
    if (kind != kind_float16)
        return as_float(kind == kind_bfloat16 ? bits << 16 : bits);
    const uint magnitude = bits & 0x7FFF;
    const uint wide = magnitude < 0x400 ? as_uint((float)magnitude * 0x1p-24F)
                                        : (magnitude << half_dropped_digits) +
                                              half_rebias * (magnitude >= half_infinity ? 2 : 1);
    return as_float(wide | (bits & 0x8000) << 16);
}

INLINE uint from_float(int kind, float value) {
    if (kind == kind_float32)
        return as_uint(value);
    if (kind == kind_bfloat16)
        return isnan(value) ? 0x7FC0 : shift_to_nearest_even(as_uint(value), 16);
    if (isnan(value))
        return 0x7E00;
    const uint wide = as_uint(value) & 0x7FFFFFFF;
    // Beside 0.5 a float's last digit is worth 2^-24, a half's least subnormal.
    const uint magnitude = as_float(wide) < 0x1p-14F
                               ? as_uint(as_float(wide) + 0.5F) - as_uint(0.5F)
                               : min(shift_to_nearest_even(wide - half_rebias, half_dropped_digits),
                                     (uint)half_infinity);
    return magnitude | (as_uint(value) >> 16 & 0x8000);
}

INLINE Word combine_element(int kind, int op, Word a, Word b) {
    if (kind <= kind_uint64) {
        const bool is_signed = kind >= kind_int8 && kind <= kind_int128;
        return combine_integers(op, a, b,
                                bytes_up((Word)(is_signed ? 0x80 : 0, 0), kind_sizes[kind] - 1));
    }
    if (kind <= kind_float32)
        return (Word)(from_float(kind, combine_float(op, to_float(kind, a.x), to_float(kind, b.x))),
                      0);
    const float2 floats_a = as_float2(a.x), floats_b = as_float2(b.x);
    const int4 ints_a = as_int4(a), ints_b = as_int4(b);
    enum Rank rank = rank_equal;
    bool earlier = false;
    switch (kind) {
    case kind_complex_float:
        return (Word)(as_ulong(combine_complex_float(op, floats_a, floats_b)), 0);
    case kind_float_int:
    case kind_two_float:
        rank = rank_float(floats_a.x, floats_b.x);
        earlier = kind == kind_float_int ? ints_b.y < ints_a.y : floats_b.y < floats_a.y;
        break;
    case kind_long_int:
        rank = RANK((long)a.x, (long)b.x);
        earlier = ints_b.z < ints_a.z;
        break;
    case kind_two_int:
        rank = RANK(ints_a.x, ints_b.x);
        earlier = ints_b.y < ints_a.y;
        break;
    case kind_short_int:
        rank = RANK((short)a.x, (short)b.x);
        earlier = (int)(b.x >> 16) < (int)(a.x >> 16);
        break;
#if DOUBLES
    case kind_float64:
        return (Word)(as_ulong(combine_double(op, as_double(a.x), as_double(b.x))), 0);
    case kind_complex_double:
        return as_ulong2(combine_complex_double(op, as_double2(a), as_double2(b)));
    case kind_double_int:
    case kind_two_double:
        rank = rank_double(as_double(a.x), as_double(b.x));
        earlier = kind == kind_double_int ? ints_b.z < ints_a.z : as_double(b.y) < as_double(a.y);
        break;
#endif
    default:
        break;
    }
    return source_wins(op, rank, earlier) ? b : a;
}

NOINLINE Word combine_any_lanes(Word target, Word source, int operation, int bytes) {
    const int kind = operation / op_count, size = kind_sizes[kind];
    Word result = 0;
#pragma unroll 1
    for (int at = 0; at < bytes; at += size)
        result |= bytes_up(low_bytes(combine_element(kind, operation % op_count,
                                                     low_bytes(bytes_down(target, at), size),
                                                     low_bytes(bytes_down(source, at), size)),
                                     size),
                           at);
    return result;
}

// Every element in the first bytes of two words. The usual sums need no call.
INLINE Word combine_lanes(Word target, Word source, int operation, int bytes) {
#if DOUBLES
    if (operation == kind_float64 * op_count + op_sum)
        return as_ulong2(as_double2(target) + as_double2(source));
#endif
    if (operation == kind_float32 * op_count + op_sum)
        return as_ulong2(as_float4(target) + as_float4(source));
    return combine_any_lanes(target, source, operation, bytes);
}

#if DOUBLES
// A scale or a shift. The lowest bit marks an offset in the launch's pageable numbers.
INLINE double number_at(Bases bases, Place place, ulong entry) {
    const Address numbers =
        place % 2 != 0 ? bases[numbers_argument] + place - 1 : address_of(bases, place);
    return AT(double, numbers + 8 * entry);
}

// Rounds towards zero, and sets the last bit if anything was lost. Rounding that to a 16-bit kind
// gives what rounding the double would.
INLINE float to_odd_float(double value) {
    const float nearest = (float)value;
    const ulong wanted = as_ulong(value) << 1, got = as_ulong((double)nearest) << 1;
    return got == wanted || isnan(value) ? nearest
                                         : as_float((as_uint(nearest) - (got > wanted)) | 1);
}

INLINE ulong transform_real(Bases bases, JOB Conversion *conversion, ulong entry, ulong bits) {
    const int from = conversion->from, to = conversion->to;
    double value = from == kind_float64 ? as_double(bits) : (double)to_float(from, bits);
    if (conversion->scale != 0)
        value *= number_at(bases, conversion->scale, entry);
    if (conversion->shift != 0)
        value += number_at(bases, conversion->shift, entry);
    return to == kind_float64
               ? as_ulong(value)
               : from_float(to, to == kind_float32 ? (float)value : to_odd_float(value));
}
#endif
