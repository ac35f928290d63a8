// Arithmetic where targets may repeat. Each element gets its target's address as a key; after a
// stable sort, one thread applies all the sources of a target, in the order of the packed bytes.
#pragma once

#include "backend/simt/combine.hpp"

namespace sheaf::simt {

// A slot is a place in the packed bytes where an element may begin.
struct Ordering {
    int64_t low;     // offset of key 0 in the destination
    uint64_t no_key; // above all keys: the slot holds no element that moves
    int key_shift;
    int value_width;   // of elements that travel with their keys; 0 if positions do
    bool may_straddle; // elements might share some bytes but not all

    [[nodiscard]] int key_bits() const { return static_cast<int>(std::bit_width(no_key)); }
};

// Slots [first, first + count) of a move, with their keys and what travels with them.
template <class Key>
struct Slots {
    int64_t first;
    int64_t count;
    Key *keys;
    uint64_t *values;
    int *straddled;
};

// A thread looks for the first source of a target among this many sorted slots.
constexpr int slots_per_thread = 8;

SHEAF_HOST_DEVICE uint64_t load_value(uintptr_t at, int width) {
    return static_cast<uint64_t>(number_of(width == 8   ? load<8>(at)
                                           : width == 4 ? load<4>(at)
                                           : width == 2 ? load<2>(at)
                                                        : load<1>(at)));
}

SHEAF_HOST_DEVICE void store_value(uintptr_t at, int width, Word word) {
    width == 8   ? store<8>(at, word)
    : width == 4 ? store<4>(at, word)
    : width == 2 ? store<2>(at, word)
                 : store<1>(at, word);
}

template <class Key>
SHEAF_HOST_DEVICE void make_key(const ElementJob &job, const Ordering &order,
                                const Buffers &buffers, const Slots<Key> &slots, int64_t slot) {
    if (slot == 0)
        *slots.straddled = 0;
    const int64_t position = (slots.first + slot) * job.kinds.step;
    auto key = order.no_key;
    auto values = static_cast<uint64_t>(position);
    if (order.value_width != 0 || job.kinds.at(position).phase == 0) {
        const Run src = job.views.src.run_at(buffers.src, position, buffers.report);
        const Run dst = job.views.dst.run_at(0, position, buffers.report);
        if (src.end != 0 && dst.end != 0) {
            key = (dst.address(position) - static_cast<uint64_t>(order.low)) >> order.key_shift;
            if (order.value_width != 0)
                values = load_value(src.address(position), order.value_width);
        }
    }
    slots.keys[slot] = static_cast<Key>(key);
    slots.values[slot] = values;
}

// After the sort: does an element reach into the next target?
template <class Key>
SHEAF_HOST_DEVICE void find_straddle(const ElementJob &job, const Ordering &order,
                                     const Slots<Key> &slots, int64_t slot) {
    const int64_t next = slot + 1;
    if (next == slots.count || slots.keys[next] == order.no_key)
        return;
    const int reach = reach_of(job.kinds.at(static_cast<int64_t>(slots.values[slot])).kind);
    const uint64_t distance = uint64_t{slots.keys[next] - slots.keys[slot]} << order.key_shift;
    // Of two elements at one address only the later meets the next address, so they must be alike.
    if (distance == 0
            ? reach != reach_of(job.kinds.at(static_cast<int64_t>(slots.values[next])).kind)
            : distance < static_cast<uint64_t>(reach))
        *slots.straddled = 1;
}

template <class Key>
SHEAF_HOST_DEVICE void fold_sorted(const ElementJob &job, const Ordering &order,
                                   const Buffers &buffers, const Slots<Key> &slots,
                                   int64_t thread) {
    // Targets that half overlap have no parallel order, so one thread goes through the packed
    // bytes.
    const bool serial = order.may_straddle && *slots.straddled != 0;
    int64_t slot = thread * slots_per_thread;
    const int64_t end = lesser(slot + slots_per_thread, slots.count);
    if (serial) {
        SHEAF_ROLLED
        for (slot = 0; thread == 0 && slot < slots.count; ++slot)
            accumulate_element(job, buffers, (slots.first + slot) * job.kinds.step);
        return;
    }
    SHEAF_ROLLED
    while (slot > 0 && slot < end && slots.keys[slot] == slots.keys[slot - 1])
        ++slot;
    if (slot >= end)
        return;

    // One flat loop, so that the threads of a warp stay together whatever their targets' lengths.
    Uint128 sum = 0;
    bool opens = true;
    SHEAF_ROLLED
    for (uint64_t key = slots.keys[slot]; key != order.no_key && (slot < end || !opens); ++slot) {
        const uintptr_t target =
            buffers.dst + static_cast<uint64_t>(order.low) + (key << order.key_shift);
        const uint64_t next = slot + 1 < slots.count ? slots.keys[slot + 1] : order.no_key;
        if (order.value_width == 0) {
            accumulate_element(job, buffers, static_cast<int64_t>(slots.values[slot]));
        } else {
            if (opens)
                sum = load_value(target, order.value_width);
            sum = combine_lanes(sum, slots.values[slot], job.views.operation);
            if (next != key)
                store_value(target, order.value_width, word_of(sum));
        }
        opens = next != key;
        key = next;
    }
}

} // namespace sheaf::simt
