// The fast way to an address, for layouts in which every word takes the same steps: strided nests,
// with at most two tables among their levels, and block-cyclic shares. Words are numbered in 31
// bits.
#pragma once

#include "backend/simt/access.hpp"
#include "backend/simt/lookup.hpp"
#include "support/divider.hpp"

namespace sheaf::simt {

// A level adds its counter times its stride. Written in terms of the running quotient, that needs
// no remainder: `weight` is the stride less a whole turn of the level within.
struct IndexMapLevel {
    static constexpr int no_lookup = -1;

    Divider<uint32_t> count; // unused in the last level
    int lookup;              // an index into the lookups, or from max_lookups on that of its cycle
    uint64_t weight;
};

template <int capacity>
struct Levels {
    using Index = uint32_t;
    static constexpr int max_levels = capacity;

    uint32_t first; // the word at which the move begins
    int rank;
    IndexMapLevel levels[capacity]; // innermost first
};

// Enough for a window of a 4-D array. Every 256 bytes of parameters add 0.2 us to a launch.
using SmallIndexMap = Levels<4>;

// A level's counter may go through blocks with gaps between them, of which the last is short. That
// is its cycle: an unused level, whose count is the length of a block and whose weight is the gap.
struct IndexMap : Levels<8> {
    static constexpr int max_lookups = 2;
    Lookup lookups[max_lookups];
    ListRules list; // of the last level's lookup
};

// The addresses of n words, `spacing` apart from `first`. Those at or past `length` take the last
// word's, which is cheaper than a branch.
template <int n, uint32_t spacing = warp_threads>
struct IndexMapWalk {
    uintptr_t address[n];
    uint32_t wanted = ~0U; // a bit for each word that an index list does not leave out

    template <Lookups tables, class AnyIndexMap>
    SHEAF_HOST_DEVICE void walk(const AnyIndexMap &map, uintptr_t base, uint32_t first,
                                uint32_t length, IndexReport *report) {
        uint32_t index[n];
        SHEAF_UNROLL
        for (uint32_t i = 0; i < n; ++i) {
            index[i] = map.first + lesser(first + i * spacing, length - 1);
            address[i] = base + index[i] * map.levels[0].weight;
        }
        SHEAF_ROLLED
        for (int depth = 1; depth < map.rank; ++depth) {
            const IndexMapLevel &inner = map.levels[depth - 1];
            const Divider<uint32_t> count = inner.count;
            if constexpr (tables != Lookups::none)
                if (inner.lookup != IndexMapLevel::no_lookup) {
                    uint32_t entry[n];
                    SHEAF_UNROLL
                    for (int i = 0; i < n; ++i)
                        entry[i] = index[i] - count.proper_quotient(index[i]) * count.divisor;
                    follow(map, inner.lookup, entry);
                }
            const uint64_t weight = map.levels[depth].weight;
            SHEAF_UNROLL
            for (int i = 0; i < n; ++i) {
                index[i] = count.proper_quotient(index[i]);
                address[i] += index[i] * weight;
            }
        }
        if constexpr (tables != Lookups::none)
            if (const int last = map.levels[map.rank - 1].lookup;
                last != IndexMapLevel::no_lookup) {
                if (tables == Lookups::own || map.list.width == 0)
                    follow(map, last, index);
                else
                    add_checked<tables>(map.lookups[last], map.list, index, report);
            }
    }

private:
    SHEAF_HOST_DEVICE void follow(const IndexMap &map, int lookup, const uint32_t (&counter)[n]) {
        if (lookup < IndexMap::max_lookups)
            return add_entries(map.lookups[lookup], counter, address);
        const IndexMapLevel cycle = map.levels[lookup];
        SHEAF_UNROLL
        for (int i = 0; i < n; ++i)
            address[i] += cycle.count.proper_quotient(counter[i]) * cycle.weight;
    }

    SHEAF_HOST_DEVICE static void add_entries(const Lookup &table, const uint32_t (&entry)[n],
                                              uintptr_t (&sum)[n]) {
        const auto values = reinterpret_cast<uintptr_t>(table.values.values);
        const auto pitch = static_cast<uint32_t>(table.step * table.values.width);
        if (table.values.width == 4) {
            SHEAF_UNROLL
            for (int i = 0; i < n; ++i)
                sum[i] += static_cast<uint64_t>(
                    static_cast<int32_t>(load<4>(values + uint64_t{entry[i]} * pitch).x));
        } else {
            SHEAF_UNROLL
            for (int i = 0; i < n; ++i)
                sum[i] +=
                    static_cast<uint64_t>(number_of(load<8>(values + uint64_t{entry[i]} * pitch)));
        }
    }

    template <Lookups tables>
    SHEAF_HOST_DEVICE void add_checked(const Lookup &table, const ListRules &list,
                                       const uint32_t (&entry)[n], IndexReport *report) {
        wanted = 0;
        const bool consecutive = tables == Lookups::any && table.values.values == nullptr;
        const uint64_t first = tables == Lookups::any ? list.first_index() : 0;
        const auto used = static_cast<uint32_t>(entries_in_use<tables>(list.count, report));
        if (used <= entry[0])
            return;
        uint32_t clamped[n];
        uintptr_t index[n];
        SHEAF_UNROLL
        for (int i = 0; i < n; ++i) {
            clamped[i] = lesser(entry[i], used - 1);
            index[i] = first + (consecutive ? clamped[i] : 0);
        }
        if (!consecutive)
            add_entries(table, clamped, index);
        SHEAF_UNROLL
        for (int i = 0; i < n; ++i) {
            if (entry[i] < used && list.accepts(index[i], report))
                wanted |= 1U << i;
            address[i] += index[i] * static_cast<uint64_t>(list.scale);
        }
    }
};

} // namespace sheaf::simt
