// Applies the sources of a target in order. A block's threads first gather sources into shared
// memory, side by side, so that the one thread which then goes through them waits for no load.
#pragma once

#include "backend/simt/element.hpp"

namespace sheaf::simt {

class SourceSlots {
public:
    static constexpr uint32_t count = 512;
    static constexpr uint32_t scratch_bytes = count * (16 + 8 + 4);

    struct Label {
        uint32_t operation; // 0 if the source is left out
        uint32_t size;
        uint32_t length; // of its target's sources if it is the first of them, else 0
    };

    SHEAF_HOST_DEVICE explicit SourceSlots(Scratch scratch) : scratch_(scratch) {}

    // A source that is left out holds negative zeros, which change no sum of floats.
    SHEAF_HOST_DEVICE void put(uint32_t slot, Label label, bool wanted, uintptr_t target,
                               Uint128 value) const {
        if (!wanted) {
            const bool floats =
                real_part(Operation::kind(static_cast<int>(label.operation))) == Kind::float32;
            const uint64_t signs = uint64_t{1} << 63 | (floats ? 1U << 31 : 0);
            value = Uint128{signs} << 64 | signs;
            label.operation = 0;
        }
        scratch_.store<16>(16 * slot, word_of(value));
        scratch_.store<8>(targets_at + 8 * slot, word_of(target));
        scratch_.store<4>(labels_at + 4 * slot,
                          {label.operation | label.size << 10 | label.length << 16});
    }

    [[nodiscard]] SHEAF_HOST_DEVICE Label label(uint32_t slot) const {
        const uint32_t bits = scratch_.load<4>(labels_at + 4 * slot).x;
        return {bits % 1024, bits >> 10 & 63, bits >> 16};
    }

    [[nodiscard]] SHEAF_HOST_DEVICE uintptr_t target(uint32_t slot) const {
        return static_cast<uintptr_t>(number_of(scratch_.load<8>(targets_at + 8 * slot)));
    }

    template <int width = 16>
    [[nodiscard]] SHEAF_HOST_DEVICE Uint128 value(uint32_t slot) const {
        return number_of(scratch_.load<width>(16 * slot));
    }

private:
    static_assert(Operation::limit <= 1024);
    static constexpr uint32_t targets_at = 16 * count, labels_at = targets_at + 8 * count;

    Scratch scratch_;
};

// Long chains of the other ops are rare, since those take atomics.
SHEAF_HOST_DEVICE constexpr bool has_own_fold(int operation) {
    return !has_atomic(Operation::kind(operation), Operation::op(operation), false);
}

struct FoldElements {
    SourceSlots slots;
    uint32_t begin, end;
    Uint128 target;

    template <int code>
    SHEAF_HOST_DEVICE Uint128 operator()() const {
        if constexpr (Operation::defined(code) && !Operation::host_only(code) &&
                      has_own_fold(code)) {
            constexpr Kind kind = Operation::kind(code);
            constexpr sheaf_op op = Operation::op(code);
            auto sum = static_cast<Bits<kind>>(target);
            const auto value = [&](uint32_t slot) {
                return static_cast<Bits<kind>>(slots.value<sizeof sum>(slot));
            };
            uint32_t slot = begin;
            // The sums of floats are the usual long chains, and load ahead of their adds.
            if constexpr (constexpr uint32_t ahead = 64 / sizeof sum;
                          op == SHEAF_SUM && kind >= Kind::float32) {
                SHEAF_ROLLED
                for (; slot + ahead <= end; slot += ahead) {
                    Bits<kind> values[ahead];
                    SHEAF_UNROLL
                    for (uint32_t i = 0; i < ahead; ++i)
                        values[i] = value(slot + i);
                    SHEAF_UNROLL
                    for (uint32_t i = 0; i < ahead; ++i)
                        sum = combine<kind, op>(sum, values[i]);
                }
            }
            SHEAF_ROLLED
            for (; slot < end; ++slot)
                if (const Bits<kind> next = value(slot); slots.label(slot).operation != 0)
                    sum = combine<kind, op>(sum, next);
            return sum;
        } else {
            return target;
        }
    }
};

// Unlike combine_lanes, it looks at the operation once for all the sources.
SHEAF_HOST_DEVICE_NOINLINE Uint128 fold_elements(SourceSlots slots, uint32_t begin, uint32_t end,
                                                 Uint128 target, int operation) {
    return with_constant<0, Operation::limit>(operation, FoldElements{slots, begin, end, target});
}

// If the slot holds a target's first source, applies them all. `same_operation`: they are single
// elements, with one operation.
SHEAF_HOST_DEVICE void fold_target(const SourceSlots &slots, uint32_t slot, bool same_operation) {
    constexpr uint32_t long_chain = 8;
    const uint32_t end = slot + slots.label(slot).length;
    SHEAF_ROLLED
    while (slot < end && slots.label(slot).operation == 0)
        ++slot;
    if (slot == end)
        return;
    const SourceSlots::Label first = slots.label(slot);
    const uintptr_t target = slots.target(slot);
    if (target == 0) // a list that was promised constant has gained a bad index
        return;
    Uint128 sum = load_bytes(target, static_cast<int>(first.size));
    if (same_operation && end - slot >= long_chain &&
        has_own_fold(static_cast<int>(first.operation))) {
        sum = fold_elements(slots, slot, end, sum, static_cast<int>(first.operation));
    } else {
        SHEAF_ROLLED
        for (; slot < end; ++slot)
            if (const uint32_t operation = slots.label(slot).operation; operation != 0)
                sum = combine_usual_lanes(sum, slots.value(slot), static_cast<int>(operation));
    }
    store_bytes(target, static_cast<int>(first.size), sum);
}

} // namespace sheaf::simt
