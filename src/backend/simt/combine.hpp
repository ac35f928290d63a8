// Arithmetic with the kind and op chosen at run time, so that one kernel serves them all.
#pragma once

#include "backend/interface/arithmetic.hpp"
#include "backend/simt/job.hpp"

namespace sheaf::simt {

struct CombineLanes {
    Uint128 target, source;

    template <int code>
    SHEAF_HOST_DEVICE Uint128 operator()() const {
        if constexpr (Operation::defined(code) && !Operation::host_only(code)) {
            using Lane = Bits<Operation::kind(code)>;
            constexpr int lane_bits = 8 * sizeof(Lane);
            Uint128 result = 0;
            SHEAF_UNROLL
            for (int shift = 0; shift < 128; shift += lane_bits)
                result |=
                    Uint128{combine<Operation::kind(code), Operation::op(code)>(
                        static_cast<Lane>(target >> shift), static_cast<Lane>(source >> shift))}
                    << shift;
            return result;
        } else {
            return target;
        }
    }
};

// Every element that the words hold. A call, since it carries the code of all ops on all kinds.
// clang would pass a Word through local memory.
SHEAF_HOST_DEVICE_NOINLINE Uint128 combine_lanes(Uint128 target, Uint128 source, int operation) {
    return with_constant<0, Operation::limit>(operation, CombineLanes{target, source});
}

// The same, with sums of floats and doubles inline. In a small launch the way through that large
// function is one miss of the instruction cache after another.
SHEAF_HOST_DEVICE Uint128 combine_usual_lanes(Uint128 target, Uint128 source, int operation) {
    constexpr int doubles = Operation::code(Kind::float64, SHEAF_SUM),
                  floats = Operation::code(Kind::float32, SHEAF_SUM);
    const CombineLanes lanes{target, source};
    return operation == doubles  ? lanes.operator()<doubles>()
           : operation == floats ? lanes.operator()<floats>()
                                 : combine_lanes(target, source, operation);
}

template <int operation, int n>
SHEAF_HOST_DEVICE void combine_inline(const Word (&targets)[n], Word (&sources)[n]) {
    SHEAF_UNROLL
    for (int i = 0; i < n; ++i)
        sources[i] = word_of(
            CombineLanes{number_of(targets[i]), number_of(sources[i])}.operator()<operation>());
}

// Leaves the results in `sources`. The usual sums are inline, since a call for each word would not
// keep up with the memory.
template <int width, int n>
SHEAF_HOST_DEVICE void combine_words(const Word (&targets)[n], Word (&sources)[n], int operation) {
    constexpr int doubles = Operation::code(Kind::float64, SHEAF_SUM),
                  floats = Operation::code(Kind::float32, SHEAF_SUM),
                  ints = Operation::code(Kind::int32, SHEAF_SUM);
    if (width >= 8 && operation == doubles)
        return combine_inline<doubles>(targets, sources);
    if (width >= 4 && operation == floats)
        return combine_inline<floats>(targets, sources);
    if (width >= 4 && operation == ints)
        return combine_inline<ints>(targets, sources);
    SHEAF_UNROLL
    for (int i = 0; i < n; ++i)
        sources[i] =
            word_of(combine_lanes(number_of(targets[i]), number_of(sources[i]), operation));
}

// Reads or writes an element of any alignment, even one that lies in two runs. False if an index
// list leaves it out.
template <bool writing, Lookups tables>
SHEAF_HOST_DEVICE bool touch_element(const View &view, uintptr_t base, int64_t position, int size,
                                     Uint128 &bits, IndexReport *report) {
    Run run;
    SHEAF_ROLLED
    for (int done = 0; done < size;) {
        const int64_t at = position + done;
        if (at >= run.end)
            run = view.run_at<tables>(base, at, report);
        if (run.end == 0)
            return false;
        const uintptr_t address = run.address(at);
        const bool wide = address % 4 == 0 && size - done >= 4 && run.end - at >= 4;
        if constexpr (writing) {
            const Word piece{static_cast<uint32_t>(bits >> (8 * done))};
            wide ? store<4>(address, piece) : store<1>(address, piece);
        } else {
            bits |= Uint128{(wide ? load<4>(address) : load<1>(address)).x} << (8 * done);
        }
        done += wide ? 4 : 1;
    }
    return true;
}

// Does nothing unless an element begins at `position`.
template <Lookups tables>
SHEAF_HOST_DEVICE void accumulate_element(const ElementJob &job, const Buffers &buffers,
                                          int64_t position) {
    const ElementByte element = job.kinds.at(position);
    const int size = size_of(element.kind);
    if (element.phase != 0 || size > static_cast<int>(sizeof(Word)) ||
        size > job.views.length - position)
        return;
    Uint128 source = 0, target = 0;
    if (!touch_element<false, tables>(job.views.src, buffers.src, position, size, source,
                                      buffers.report) ||
        !touch_element<false, tables>(job.views.dst, buffers.dst, position, size, target,
                                      buffers.report))
        return;
    target = combine_lanes(target, source, Operation::code(element.kind, job.kinds.op));
    touch_element<true, tables>(job.views.dst, buffers.dst, position, size, target, buffers.report);
}

} // namespace sheaf::simt
