#include "support/reference.hpp"

#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>

namespace sheaf::test {
namespace {

using enum KindFacts::Family;
__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;
#if LDBL_MANT_DIG == 113
using Quad = long double;
#else
using Quad = __float128;
#endif

template <class T>
struct Native {
    using Value = T;
    static constexpr int size = sizeof(T);

    static T get(const std::byte *from) {
        T value;
        std::memcpy(&value, from, size);
        return value;
    }
    // The padding of an x87 long double is not part of its value.
    static void put(std::byte *to, T value) {
        std::memcpy(to, &value, std::is_same_v<T, long double> && LDBL_MANT_DIG == 64 ? 10 : size);
    }
};

// A 16-bit float, from its definition.
template <int fraction_bits>
struct Half {
    using Value = double;
    static constexpr int size = 2;
    static constexpr int top = (1 << (15 - fraction_bits)) - 1, bias = top / 2,
                         one = 1 << fraction_bits;

    static double get(const std::byte *from) {
        const int bits = Native<uint16_t>::get(from), exponent = bits / one & top,
                  fraction = bits % one;
        const double magnitude = exponent == top
                                     ? (fraction == 0 ? HUGE_VAL : NAN)
                                     : std::ldexp(fraction + (exponent > 0 ? one : 0),
                                                  std::max(exponent, 1) - bias - fraction_bits);
        return bits >= 0x8000 ? -magnitude : magnitude;
    }

    static void put(std::byte *to, double value) {
        int bits = top * one + (std::isnan(value) ? 1 : 0);
        if (std::isfinite(value)) {
            const int exponent = value == 0 ? 1 - bias : std::max(std::ilogb(value), 1 - bias);
            const auto digits = static_cast<int>(
                std::nearbyint(std::ldexp(std::fabs(value), fraction_bits - exponent)));
            bits = std::min(bits, (exponent + bias - 1) * one + digits);
        }
        Native<uint16_t>::put(to, static_cast<uint16_t>(bits + (std::signbit(value) ? 0x8000 : 0)));
    }
};

// Calls f(first, second) with the formats of a kind's two numbers. A real's second is unused.
template <class F>
void with_formats(sheaf_type kind, F f) {
    const Native<int32_t> location;
    if (kind == SHEAF_FLOAT16)
        f(Half<10>{}, location);
    else if (kind == SHEAF_BFLOAT16)
        f(Half<7>{}, location);
    else if (kind == SHEAF_FLOAT || kind == SHEAF_FLOAT_INT)
        f(Native<float>{}, location);
    else if (kind == SHEAF_DOUBLE || kind == SHEAF_DOUBLE_INT)
        f(Native<double>{}, location);
    else if (kind == SHEAF_LONG_DOUBLE || kind == SHEAF_LONG_DOUBLE_INT)
        f(Native<long double>{}, location);
    else if (kind == SHEAF_FLOAT128)
        f(Native<Quad>{}, location);
    else if (kind == SHEAF_COMPLEX_FLOAT || kind == SHEAF_2FLOAT)
        f(Native<float>{}, Native<float>{});
    else if (kind == SHEAF_COMPLEX_DOUBLE || kind == SHEAF_2DOUBLE)
        f(Native<double>{}, Native<double>{});
    else if (kind == SHEAF_COMPLEX_LONG_DOUBLE)
        f(Native<long double>{}, Native<long double>{});
    else if (kind == SHEAF_COMPLEX_FLOAT128)
        f(Native<Quad>{}, Native<Quad>{});
    else if (kind == SHEAF_LONG_INT)
        f(Native<int64_t>{}, location);
    else if (kind == SHEAF_SHORT_INT)
        f(Native<int16_t>{}, location);
    else
        f(location, location);
}

template <class T>
bool not_a_number(T value) {
    return std::isnan(static_cast<double>(value));
}

Wide integer(const KindFacts &kind, const std::byte *from) {
    const bool negative = kind.family == signed_integer && from[kind.size - 1] >= std::byte{0x80};
    Wide value = negative ? -1 : 0;
    std::memcpy(&value, from, static_cast<size_t>(kind.size));
    return value;
}

Wide integer_result(sheaf_op op, Wide a, Wide b) {
    switch (op) {
    case SHEAF_SUM:
        return static_cast<Wide>(static_cast<UnsignedWide>(a) + static_cast<UnsignedWide>(b));
    case SHEAF_PROD:
        return static_cast<Wide>(static_cast<UnsignedWide>(a) * static_cast<UnsignedWide>(b));
    case SHEAF_MIN:
        return std::min(a, b);
    case SHEAF_MAX:
        return std::max(a, b);
    case SHEAF_LAND:
        return a != 0 && b != 0 ? 1 : 0;
    case SHEAF_LOR:
        return a != 0 || b != 0 ? 1 : 0;
    case SHEAF_LXOR:
        return (a == 0) == (b == 0) ? 0 : 1;
    case SHEAF_BAND:
        return a & b;
    case SHEAF_BOR:
        return a | b;
    default:
        return a ^ b;
    }
}

template <class T>
T real_result(sheaf_op op, T a, T b) {
    if (op == SHEAF_PROD)
        return static_cast<T>(a * b);
    if (op == SHEAF_SUM || not_a_number(a) || not_a_number(b))
        return static_cast<T>(a + b);
    const auto key = [](T value) {
        return std::pair(value, !std::signbit(static_cast<double>(value)));
    };
    return (op == SHEAF_MIN ? key(b) < key(a) : key(a) < key(b)) ? b : a;
}

template <class Format>
void draw(Random &random, std::byte *into) {
    using Value = typename Format::Value;
    if (random.one_in(4))
        return; // the random bits stay
    double value = static_cast<double>(random.between(-2, 2));
    if constexpr (!std::is_integral_v<Value>) {
        if (random.one_in(2))
            value = static_cast<double>(random.between(-100000, 100000)) / 777;
        else if (random.one_in(3))
            value = random.pick<double>(
                {-0.0, HUGE_VAL, -HUGE_VAL, NAN, 65504, 0x1p-24, 0x1p-140, 0x1p-1070, FLT_MAX});
    }
    Format::put(into, static_cast<Value>(value));
}

} // namespace

bool mpi_defines(sheaf_op op, const KindFacts &kind) {
    switch (kind.family) {
    case byte:
        return op >= SHEAF_BAND && op <= SHEAF_BXOR;
    case boolean:
        return op >= SHEAF_LAND && op <= SHEAF_LXOR;
    case real:
        return op <= SHEAF_MAX;
    case complex:
        return op <= SHEAF_PROD;
    case pair:
        return op >= SHEAF_MINLOC;
    default:
        return op <= SHEAF_BXOR;
    }
}

void reference_combine(const KindFacts &kind, sheaf_op op, std::byte *target,
                       const std::byte *source) {
    const auto size = static_cast<size_t>(kind.size);
    if (kind.family < real) {
        const Wide result = integer_result(op, integer(kind, target), integer(kind, source));
        std::memcpy(target, &result, size);
        return;
    }
    with_formats(kind.handle, [&]<class First, class Second>(First, Second) {
        const auto a = First::get(target), c = First::get(source);
        if (kind.family == real)
            return First::put(target, real_result(op, a, c));
        const auto b = Second::get(target + First::size), d = Second::get(source + First::size);
        if (kind.family == pair) {
            const bool tie = a == c || (not_a_number(a) && not_a_number(c));
            if (tie ? d < b : not_a_number(c) || (op == SHEAF_MINLOC ? c < a : c > a))
                std::memcpy(target, source, size);
        } else if constexpr (std::is_same_v<First, Second>) {
            First::put(target, op == SHEAF_SUM ? a + c : a * c - b * d);
            First::put(target + First::size, op == SHEAF_SUM ? b + d : a * d + b * c);
        }
    });
}

bool same_element(const KindFacts &kind, const std::byte *a, const std::byte *b) {
    bool same = std::memcmp(a, b, static_cast<size_t>(kind.size)) == 0;
    if (!same && (kind.family == real || kind.family == complex))
        with_formats(kind.handle, [&]<class Format>(Format, auto) {
            same = true;
            for (int at = 0; at < kind.size; at += Format::size)
                same = same &&
                       (std::memcmp(a + at, b + at, Format::size) == 0 ||
                        (not_a_number(Format::get(a + at)) && not_a_number(Format::get(b + at))));
        });
    return same;
}

void draw_element(Random &random, const KindFacts &kind, std::byte *into) {
    const auto size = static_cast<size_t>(kind.size);
    std::memcpy(into, random.bytes(kind.size).data(), size);
    if (kind.family < real) {
        if (random.one_in(3))
            std::memset(into, random.pick<int>({0, 0, 0xFF, 0x80}), size);
        return;
    }
    with_formats(kind.handle, [&]<class First, class Second>(First, Second) {
        // Random bits are seldom a valid x87 number, so a long double always starts as one.
        for (int at = 0; at + First::size <= kind.size; at += First::size)
            if constexpr (std::is_same_v<typename First::Value, long double>)
                First::put(into + at, static_cast<long double>(random.between(-999, 999)) / 7);
        draw<First>(random, into);
        if (kind.family != real)
            draw<Second>(random, into + First::size);
    });
}

const std::vector<sheaf_type> &transform_kinds() {
    static const std::vector<sheaf_type> kinds{SHEAF_FLOAT16,       SHEAF_BFLOAT16,
                                               SHEAF_FLOAT,         SHEAF_DOUBLE,
                                               SHEAF_COMPLEX_FLOAT, SHEAF_COMPLEX_DOUBLE};
    return kinds;
}

const KindFacts &part_of(sheaf_type kind) {
    return facts_of(kind == SHEAF_COMPLEX_FLOAT    ? SHEAF_FLOAT
                    : kind == SHEAF_COMPLEX_DOUBLE ? SHEAF_DOUBLE
                                                   : kind);
}

double load_real(sheaf_type kind, const std::byte *from) {
    double value = 0;
    with_formats(
        kind, [&]<class Format>(Format, auto) { value = static_cast<double>(Format::get(from)); });
    return value;
}

void store_real(sheaf_type kind, std::byte *to, double value) {
    with_formats(kind, [&]<class Format>(Format, auto) {
        Format::put(to, static_cast<typename Format::Value>(value));
    });
}

double rounded_to(sheaf_type kind, double value) {
    std::array<std::byte, 16> held{};
    store_real(kind, held.data(), value);
    return load_real(kind, held.data());
}

std::vector<double> load_reals(sheaf_type kind, const std::vector<std::byte> &bytes) {
    const auto size = static_cast<size_t>(part_of(kind).size);
    std::vector<double> values(bytes.size() / size);
    for (size_t index = 0; index < values.size(); ++index)
        values[index] = load_real(kind, &bytes[index * size]);
    return values;
}

std::vector<std::byte> stored_as(sheaf_type kind, const std::vector<double> &values) {
    const auto size = static_cast<size_t>(part_of(kind).size);
    std::vector<std::byte> bytes(values.size() * size);
    for (size_t index = 0; index < values.size(); ++index)
        store_real(kind, &bytes[index * size], values[index]);
    return bytes;
}

testing::AssertionResult same_reals(const std::vector<double> &got,
                                    const std::vector<double> &wanted) {
    if (got.size() != wanted.size())
        return testing::AssertionFailure() << got.size() << " reals, not " << wanted.size();
    for (size_t index = 0; index < got.size(); ++index)
        if (std::bit_cast<uint64_t>(got[index]) != std::bit_cast<uint64_t>(wanted[index]) &&
            !(std::isnan(got[index]) && std::isnan(wanted[index])))
            return testing::AssertionFailure()
                   << "real " << index << " is " << got[index] << ", not " << wanted[index];
    return testing::AssertionSuccess();
}

std::vector<double> uneven_reals(int64_t count, uint64_t seed) {
    Random random(seed);
    std::vector<double> values(static_cast<size_t>(count));
    for (double &value : values)
        value = static_cast<double>(random.between(-100000, 100000)) / 7777;
    return values;
}

} // namespace sheaf::test
