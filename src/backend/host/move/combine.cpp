// Not every op on every kind can be vectorised, and that is no fault.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

#include "backend/host/move/combine.hpp"

#include "backend/host/move/copiers.hpp"
#include "backend/interface/arithmetic.hpp"

#include <cfloat>
#include <cstring>

namespace sheaf::host {
namespace {

#if LDBL_MANT_DIG == 113
using Float128 = long double;
#else
using Float128 = __float128;
#endif

template <class Value>
SHEAF_HOT Value read(const std::byte *from) {
    Value value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

// The x87 format fills 10 of a long double's 16 bytes. The rest keep the target's value.
template <class Real>
SHEAF_HOT void write(std::byte *to, Real value) {
    std::memcpy(to, &value,
                std::is_same_v<Real, long double> && LDBL_MANT_DIG == 64 ? 10 : sizeof value);
}

template <Kind kind, sheaf_op op>
SHEAF_HOT void combine_host_only(std::byte *target, const std::byte *source) {
    using Real = std::conditional_t<kind == Kind::float128 || kind == Kind::complex_float128,
                                    Float128, long double>;
    if constexpr (kind == Kind::long_double_int) {
        if (source_wins<op>(read<Real>(target), read<int32_t>(target + sizeof(Real)),
                            read<Real>(source), read<int32_t>(source + sizeof(Real))))
            std::memcpy(target, source, size_of(kind));
    } else if constexpr (size_of(kind) == sizeof(Real)) {
        write(target, combine_reals<op>(read<Real>(target), read<Real>(source)));
    } else {
        const Complex<Real> result =
            combine_complex<op>(read<Complex<Real>>(target), read<Complex<Real>>(source));
        write(target, result.re);
        write(target + sizeof(Real), result.im);
    }
}

template <int code>
struct RowLoop {
    static constexpr Kind kind = Operation::kind(code);
    static constexpr sheaf_op op = Operation::op(code);
    static constexpr int size = size_of(kind);

    std::byte *target;
    Rows rows;
    const std::byte *source;

    SHEAF_HOT static void element(std::byte *to, const std::byte *from) {
        if constexpr (Operation::host_only(code)) {
            combine_host_only<kind, op>(to, from);
        } else {
            Bits<kind> a = 0, b = 0;
            std::memcpy(&a, to, size);
            std::memcpy(&b, from, size);
            a = combine<kind, op>(a, b);
            std::memcpy(to, &a, size);
        }
    }

    template <int vector>
    SHEAF_HOT void run() const {
        const RowLoop own = *this; // a store of bytes could alias the members
        const int64_t elements = own.rows.bytes / size;
        for (int64_t row = 0; row < own.rows.count; ++row) {
            std::byte *to = own.target + own.rows.offset + row * own.rows.stride;
            const std::byte *from = own.source + row * own.rows.bytes;
#pragma omp simd
            for (int64_t index = 0; index < elements; ++index)
                element(to + index * size, from + index * size);
        }
    }
};

struct EvenOffsets {
    int64_t operator[](int64_t index) const { return index; }
};

struct AnyOffsets {
    ColumnView column;
    int64_t operator[](int64_t index) const { return column.width == 0 ? index : column[index]; }
};

// `elements` is the length of a run, or 0 for any.
template <int code, int elements, class Offsets>
[[gnu::noinline]] void combine_runs(Runs runs, Offsets offsets, const std::byte *source) {
    constexpr int size = RowLoop<code>::size;
    const int64_t length = elements != 0 ? elements : runs.bytes / size;
    for (int64_t run = 0; run < runs.count; ++run) {
        // Each update fills the processor's window, so it would not reach far enough ahead itself.
        if (run + prefetch_rows < runs.count) {
            prefetch(runs.at(offsets[run + prefetch_rows]), 0);
            if (elements != 1)
                prefetch(runs.at(offsets[run + prefetch_rows]), length * size - 1);
        }
        std::byte *const to = runs.at(offsets[run]);
        const std::byte *const from = source + run * runs.pitch;
        for (int64_t index = 0; index < length; ++index)
            RowLoop<code>::element(to + index * size, from + index * size);
    }
}

template <int code, class Offsets>
void combine_by_length(const Runs &runs, Offsets offsets, const std::byte *source) {
    const int64_t length = runs.bytes / RowLoop<code>::size;
    (length == 1   ? combine_runs<code, 1, Offsets>
     : length == 2 ? combine_runs<code, 2, Offsets>
     : length == 3 ? combine_runs<code, 3, Offsets>
                   : combine_runs<code, 0, Offsets>)(runs, offsets, source);
}

// Only the usual sums have a loop for each length, since there are some 170 ops and kinds.
template <int code>
void combine_short_runs(const Runs &runs, const std::byte *source) {
    constexpr int size = size_of(real_part(Operation::kind(code)));
    if constexpr (Operation::op(code) != SHEAF_SUM || (size != 4 && size != 8))
        combine_runs<code, 0>(runs, AnyOffsets{runs.offsets}, source);
    else if (runs.offsets.width == 4)
        combine_by_length<code>(runs, static_cast<const int32_t *>(runs.offsets.values), source);
    else if (runs.offsets.width == 8)
        combine_by_length<code>(runs, static_cast<const int64_t *>(runs.offsets.values), source);
    else
        combine_by_length<code>(runs, EvenOffsets{}, source);
}

struct PickShortRunCombiner {
    template <int code>
    CombineRuns operator()() const {
        if constexpr (Operation::defined(code))
            return combine_short_runs<code>;
        else
            return nullptr;
    }
};

struct PickCombiner {
    template <int code>
    CombineRows operator()() const {
        return []([[maybe_unused]] Isa isa, [[maybe_unused]] std::byte *target,
                  [[maybe_unused]] const Rows &rows, [[maybe_unused]] const std::byte *source) {
            if constexpr (Operation::defined(code))
                run_on(isa, RowLoop<code>{target, rows, source});
        };
    }
};

} // namespace

CombineRows combiner(Kind kind, sheaf_op op) {
    return with_constant<0, Operation::limit>(Operation::code(kind, op), PickCombiner{});
}

CombineRuns short_run_combiner(Kind kind, sheaf_op op) {
    return with_constant<0, Operation::limit>(Operation::code(kind, op), PickShortRunCombiner{});
}

} // namespace sheaf::host
