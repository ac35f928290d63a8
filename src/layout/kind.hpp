// The kinds of element, and which ops MPI defines on each.
#pragma once

#include "support/portable.hpp"

#include <sheaf/move.h>

#include <cstdint>

namespace sheaf {

// The numbers are those of the built-in handles, and are stored in serialized types.
enum class Kind : uint8_t {
    none,
    byte,
    boolean,
    int8,
    int16,
    int32,
    int64,
    int128,
    uint8,
    uint16,
    uint32,
    uint64,
    float16,
    bfloat16,
    float32,
    float64,
    long_double,
    float128,
    complex_float,
    complex_double,
    complex_long_double,
    complex_float128,
    float_int,
    double_int,
    long_int,
    two_int,
    short_int,
    long_double_int,
    two_float,
    two_double
};
constexpr int kind_limit = static_cast<int>(Kind::two_double) + 1;

// Bit k stands for kind k.
using KindSet = uint64_t;

constexpr KindSet set_of(Kind kind) {
    return KindSet{1} << static_cast<int>(kind);
}

// Packed bytes, without the padding of pairs.
SHEAF_HOST_DEVICE constexpr int size_of(Kind kind) {
    switch (kind) {
    case Kind::none:
    case Kind::byte:
    case Kind::boolean:
    case Kind::int8:
    case Kind::uint8:
        return 1;
    case Kind::int16:
    case Kind::uint16:
    case Kind::float16:
    case Kind::bfloat16:
        return 2;
    case Kind::int32:
    case Kind::uint32:
    case Kind::float32:
        return 4;
    case Kind::short_int:
        return 6;
    case Kind::double_int:
    case Kind::long_int:
        return 12;
    case Kind::int128:
    case Kind::long_double:
    case Kind::float128:
    case Kind::complex_double:
    case Kind::two_double:
        return 16;
    case Kind::long_double_int:
        return 20;
    case Kind::complex_long_double:
    case Kind::complex_float128:
        return 32;
    default:
        return 8;
    }
}
constexpr int largest_element = 32;

// Bytes of memory from an element's first byte to its last: SHORT_INT alone has a gap within.
SHEAF_HOST_DEVICE constexpr int reach_of(Kind kind) {
    return kind == Kind::short_int ? 8 : size_of(kind);
}

// Of a complex float or double. Any other kind is its own.
SHEAF_HOST_DEVICE constexpr Kind real_part(Kind kind) {
    return kind == Kind::complex_float    ? Kind::float32
           : kind == Kind::complex_double ? Kind::float64
                                          : kind;
}

constexpr KindSet host_only_kinds = set_of(Kind::long_double) | set_of(Kind::float128) |
                                    set_of(Kind::complex_long_double) |
                                    set_of(Kind::complex_float128) | set_of(Kind::long_double_int);

SHEAF_HOST_DEVICE constexpr bool defined_on(sheaf_op op, Kind kind) {
    const bool integer = kind >= Kind::int8 && kind <= Kind::uint64;
    switch (op) {
    case SHEAF_SUM:
    case SHEAF_PROD:
        return kind >= Kind::int8 && kind <= Kind::complex_float128;
    case SHEAF_MIN:
    case SHEAF_MAX:
        return kind >= Kind::int8 && kind <= Kind::float128;
    case SHEAF_LAND:
    case SHEAF_LOR:
    case SHEAF_LXOR:
        return integer || kind == Kind::boolean;
    case SHEAF_BAND:
    case SHEAF_BOR:
    case SHEAF_BXOR:
        return integer || kind == Kind::byte;
    case SHEAF_MINLOC:
    case SHEAF_MAXLOC:
        return kind >= Kind::float_int;
    default:
        return true;
    }
}

int alignment_of(Kind kind);
const char *name_of(Kind kind);
const char *name_of(sheaf_op op);

} // namespace sheaf
