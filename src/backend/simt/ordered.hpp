// Arithmetic where targets may repeat. Each element gets its target's address as a key; after a
// stable sort, one thread applies all the sources of a target, in the order of the packed bytes.
#pragma once

#include "backend/simt/fold.hpp"

namespace sheaf::simt {

// A slot is a place in the packed bytes where an element may begin.
struct Ordering {
    int64_t low;     // offset of key 0 in the destination
    uint64_t no_key; // above all keys: the slot holds no element that moves
    int key_shift;
    int value_width;   // of elements that travel with their keys; 0 if positions do
    bool may_straddle; // elements might share some bytes but not all

    // Whether the fold can use the sorted values alone, without reading the move's layouts.
    [[nodiscard]] SHEAF_HOST_DEVICE bool folds_by_value() const {
        return value_width != 0 && !may_straddle;
    }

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
    uint32_t *long_count, *long_targets; // the first slots of the targets with many sources
};

// A thread looks for the first source of a target among this many sorted slots.
constexpr int slots_per_thread = 8;

// A target with this many sources is left to a whole block of the next kernel.
constexpr uint32_t many_sources = 256;

template <class Key>
SHEAF_HOST_DEVICE void make_key(const ElementJob &job, const Ordering &order,
                                const Buffers &buffers, const Slots<Key> &slots, int64_t slot) {
    if (slot == 0) {
        *slots.straddled = 0;
        *slots.long_count = 0;
    }
    const int64_t position = (slots.first + slot) * job.kinds.step;
    auto key = order.no_key;
    auto values = static_cast<uint64_t>(position);
    if (order.value_width != 0 || job.kinds.at(position).phase == 0) {
        Uint128 value = values;
        // A count or a bad index leaves out whole elements, so their first byte tells.
        const bool given =
            order.value_width != 0
                ? load_source(job, buffers, position, order.value_width, value)
                : job.views.src
                          .run_at(0,
                                  position >> job.conversion.to_shift << job.conversion.from_shift,
                                  buffers.report)
                          .end != 0;
        const Run dst = job.views.dst.run_at(0, position, buffers.report);
        if (given && dst.end != 0) {
            key = (dst.address(position) - static_cast<uint64_t>(order.low)) >> order.key_shift;
            values = static_cast<uint64_t>(value);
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

SHEAF_HOST_DEVICE uintptr_t target_of(const Ordering &order, const Buffers &buffers, uint64_t key) {
    return buffers.dst + static_cast<uint64_t>(order.low) + (key << order.key_shift);
}

// Of the targets whose first source is among this thread's slots, it folds those with few sources,
// and lists the others. `by_value` is order.folds_by_value().
template <bool by_value, class Key>
SHEAF_HOST_DEVICE void fold_short_targets(const ElementJob &job, const Ordering &order,
                                          const Buffers &buffers, const Slots<Key> &slots,
                                          int64_t thread) {
    // Targets that half overlap have no parallel order, so one thread goes through the packed
    // bytes.
    if (!by_value && order.may_straddle && *slots.straddled != 0) {
        SHEAF_ROLLED
        for (int64_t slot = 0; thread == 0 && slot < slots.count; ++slot)
            update_element(job, buffers, (slots.first + slot) * job.kinds.step);
        return;
    }
    int64_t slot = thread * slots_per_thread;
    const int64_t end = lesser(slot + slots_per_thread, slots.count);
    SHEAF_ROLLED
    while (slot > 0 && slot < end && slots.keys[slot] == slots.keys[slot - 1])
        ++slot;
    if (slot >= end)
        return;

    // One flat loop, so that the threads of a warp stay together whatever their targets' lengths.
    const bool same_operation = job.kinds.kind_map == nullptr && job.kinds.only != Kind::short_int;
    Uint128 sum = 0;
    bool opens = true;
    // Only the thread's last target can have many sources, and then it has this key. It is loaded
    // here, so that the loop does not wait for it.
    const uint64_t far_key =
        end + many_sources <= slots.count ? slots.keys[end + many_sources - 1] : order.no_key;
    SHEAF_ROLLED
    for (uint64_t key = slots.keys[slot]; key != order.no_key && (slot < end || !opens); ++slot) {
        const uintptr_t target = target_of(order, buffers, key);
        const uint64_t next = slot + 1 < slots.count ? slots.keys[slot + 1] : order.no_key;
        if (opens && same_operation && key == far_key) {
            slots.long_targets[increment(slots.long_count)] = static_cast<uint32_t>(slot);
            return;
        }
        if (!by_value && order.value_width == 0) {
            update_element(job, buffers, static_cast<int64_t>(slots.values[slot]));
        } else {
            if (opens)
                sum = load_bytes(target, order.value_width);
            sum = combine_usual_lanes(sum, slots.values[slot], job.views.operation);
            if (next != key)
                store_bytes(target, order.value_width, sum);
        }
        opens = next != key;
        key = next;
    }
}

template <class Key, class Block>
SHEAF_HOST_DEVICE void fold_long_target(const ElementJob &job, const Ordering &order,
                                        const Buffers &buffers, const Slots<Key> &slots,
                                        int64_t first, const Block &block) {
    const SourceSlots gathered(block.scratch());
    const Key key = slots.keys[first];
    const int size = size_of(job.kinds.only);
    SHEAF_ROLLED
    for (; first < slots.count && slots.keys[first] == key; first += SourceSlots::count) {
        for (const uint32_t thread : block) {
            SHEAF_ROLLED
            for (uint32_t own = thread; own < SourceSlots::count; own += block_threads) {
                const int64_t slot = lesser(first + own, slots.count - 1);
                Uint128 value = slots.values[slot];
                const bool wanted =
                    slot == first + own && slots.keys[slot] == key &&
                    (order.value_width != 0 ||
                     load_source(job, buffers, static_cast<int64_t>(value), size, value));
                gathered.put(own,
                             {static_cast<uint32_t>(job.views.operation),
                              static_cast<uint32_t>(size), SourceSlots::count},
                             wanted, target_of(order, buffers, key), value);
            }
        }
        block.sync(); // one thread folds what all have gathered
        for (const uint32_t thread : block)
            if (thread == 0)
                fold_target(gathered, 0, true);
        block.sync(); // before the slots are filled again
    }
}

} // namespace sheaf::simt
