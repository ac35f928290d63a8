// Single elements of any layout and alignment, with or without a transform.
#pragma once

#include "backend/simt/atomic.hpp"

namespace sheaf::simt {

SHEAF_HOST_DEVICE bool is_aligned_word(uintptr_t at, int size) {
    return ((at | static_cast<unsigned>(size)) & static_cast<unsigned>(size - 1)) == 0;
}

// Up to 16 contiguous bytes.
SHEAF_HOST_DEVICE Uint128 load_bytes(uintptr_t at, int size) {
    if (is_aligned_word(at, size))
        return number_of(size == 8    ? load<8>(at)
                         : size == 4  ? load<4>(at)
                         : size == 16 ? load<16>(at)
                         : size == 2  ? load<2>(at)
                                      : load<1>(at));
    const int step = (at | static_cast<unsigned>(size)) % 4 == 0 ? 4 : 1;
    Uint128 bits = 0;
    SHEAF_ROLLED
    for (int done = 0; done < size; done += step) {
        const uintptr_t next = at + static_cast<unsigned>(done);
        bits |= Uint128{(step == 4 ? load<4>(next) : load<1>(next)).x} << (8 * done);
    }
    return bits;
}

SHEAF_HOST_DEVICE void store_bytes(uintptr_t at, int size, Uint128 bits) {
    if (const Word word = word_of(bits); is_aligned_word(at, size))
        return size == 8    ? store<8>(at, word)
               : size == 4  ? store<4>(at, word)
               : size == 16 ? store<16>(at, word)
               : size == 2  ? store<2>(at, word)
                            : store<1>(at, word);
    const int step = (at | static_cast<unsigned>(size)) % 4 == 0 ? 4 : 1;
    SHEAF_ROLLED
    for (int done = 0; done < size; done += step) {
        const uintptr_t next = at + static_cast<unsigned>(done);
        const Word piece{static_cast<uint32_t>(bits >> (8 * done))};
        step == 4 ? store<4>(next, piece) : store<1>(next, piece);
    }
}

struct WidenBits {
    uint64_t bits;

    template <Kind kind>
    SHEAF_HOST_DEVICE double operator()() const {
        return widen_real<kind>(static_cast<Bits<kind>>(bits));
    }
};

struct RoundToBits {
    double value;

    template <Kind kind>
    SHEAF_HOST_DEVICE uint64_t operator()() const {
        return round_real<kind>(value);
    }
};

// What the source gives to the `size` bytes of target at `position`. Without a transform they lie
// in one run. False if an index list leaves them out.
SHEAF_HOST_DEVICE bool load_source(const ElementJob &job, const Buffers &buffers, int64_t position,
                                   int size, Uint128 &bits) {
    const auto &conversion = job.conversion;
    const bool transforms = conversion.from != Kind::none;
    const int piece = transforms ? 1 << conversion.to_shift : size;
    bits = 0;
    SHEAF_ROLLED
    for (int done = 0; done < size; done += piece) {
        const int64_t real = (position + done) >> conversion.to_shift,
                      at = real << conversion.from_shift;
        const Run run = job.views.src.run_at(buffers.src, at, buffers.report);
        if (run.end == 0)
            return false;
        const Uint128 given =
            load_bytes(run.address(at), transforms ? 1 << conversion.from_shift : size);
        if (!transforms) {
            bits = given;
            break;
        }
        double value = with_real_kind(conversion.from, WidenBits{static_cast<uint64_t>(given)});
        const uint64_t entry = conversion.entry_of(static_cast<uint64_t>(real));
        if (conversion.scale != 0)
            value = multiply(value, buffers.numbers_at(conversion.scale)[entry]);
        if (conversion.shift != 0)
            value = add(value, buffers.numbers_at(conversion.shift)[entry]);
        bits |= Uint128{with_real_kind(conversion.to, RoundToBits{value})} << (8 * done);
    }
    return true;
}

// Does nothing unless an element begins at `position`.
SHEAF_HOST_DEVICE void update_element(const ElementJob &job, const Buffers &buffers,
                                      int64_t position) {
    if (job.kinds.kind_map != nullptr || job.kinds.step != size_of(job.kinds.only))
        return accumulate_element<Lookups::any>(job, buffers, position);
    const int size = size_of(job.kinds.only), operation = job.views.operation;
    const Run run = job.views.dst.run_at(buffers.dst, position, buffers.report);
    Uint128 bits = 0;
    if (!load_source(job, buffers, position, size, bits) || run.end == 0)
        return;
    const uintptr_t target = run.address(position);
    if (job.atomic)
        return update_atomically(target, static_cast<uint64_t>(bits), operation);
    if (job.kinds.op != SHEAF_REPLACE)
        bits = combine_lanes(load_bytes(target, size), bits, operation);
    store_bytes(target, size, bits);
}

} // namespace sheaf::simt
