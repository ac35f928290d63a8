// The fast way to an address, for layouts in which every word takes the same steps: strided nests,
// with at most two tables among their levels. Words are numbered in 31 bits.
#pragma once

#include "backend/simt/access.hpp"
#include "backend/simt/lookup.hpp"
#include "support/divider.hpp"

namespace sheaf::simt {

struct Chain {
    using Index = uint32_t;
    static constexpr int max_levels = 8;
    static constexpr int max_lookups = 2;
    static constexpr int no_lookup = -1;

    // A level adds its counter times its stride. Written in terms of the running quotient, that
    // needs no remainder: `weight` is the stride less a whole turn of the level within.
    struct Level {
        Divider<uint32_t> count; // unused in the last level
        int lookup;
        uint64_t weight;
    };

    uint32_t first; // the word at which the move begins
    int rank;
    Level levels[max_levels]; // innermost first
    Lookup lookups[max_lookups];

    // Turns word numbers into addresses, and returns a bit for each word that is to move.
    template <bool with_lookups, int n, bool with_indices = with_lookups>
    SHEAF_SHARED uint32_t addresses(uintptr_t base, const uint32_t (&word)[n],
                                    uintptr_t (&address)[n], IndexReport *report) const {
        uint32_t wanted = ~0U;
        uint32_t index[n];
        SHEAF_UNROLL
        for (int i = 0; i < n; ++i) {
            index[i] = first + word[i];
            address[i] = base + index[i] * levels[0].weight;
        }
        SHEAF_ROLLED
        for (int depth = 1; depth < rank; ++depth) {
            const Level &inner = levels[depth - 1];
            const Divider<uint32_t> count = inner.count;
            if (with_lookups && inner.lookup != no_lookup) {
                uint32_t entry[n];
                SHEAF_UNROLL
                for (int i = 0; i < n; ++i)
                    entry[i] = index[i] - count.proper_quotient(index[i]) * count.divisor;
                add_trusted(lookups[inner.lookup], entry, address);
            }
            const uint64_t weight = levels[depth].weight;
            SHEAF_UNROLL
            for (int i = 0; i < n; ++i) {
                index[i] = count.proper_quotient(index[i]);
                address[i] += index[i] * weight;
            }
        }
        if (with_lookups && levels[rank - 1].lookup != no_lookup) {
            const Lookup &table = lookups[levels[rank - 1].lookup];
            if (!with_indices || table.capacity == 0)
                add_trusted(table, index, address);
            else
                wanted = add_checked(table, index, address, report);
        }
        return wanted;
    }

private:
    template <int n>
    SHEAF_SHARED static void add_trusted(const Lookup &table, const uint32_t (&entry)[n],
                                         uintptr_t (&address)[n]) {
        const auto values = reinterpret_cast<uintptr_t>(table.values.values);
        const auto pitch = static_cast<uint32_t>(table.step * table.values.width);
        if (table.values.width == 4) {
            SHEAF_UNROLL
            for (int i = 0; i < n; ++i)
                address[i] += static_cast<uint64_t>(
                    static_cast<int32_t>(load<4>(values + uint64_t{entry[i]} * pitch).x));
        } else {
            SHEAF_UNROLL
            for (int i = 0; i < n; ++i)
                address[i] +=
                    static_cast<uint64_t>(number_of(load<8>(values + uint64_t{entry[i]} * pitch)));
        }
    }

    template <int n>
    SHEAF_SHARED static uint32_t add_checked(const Lookup &list, const uint32_t (&entry)[n],
                                             uintptr_t (&address)[n], IndexReport *report) {
        const auto used = static_cast<uint32_t>(list.entries_in_use(report));
        if (used <= entry[0])
            return 0;
        uint32_t clamped[n];
        uintptr_t index[n];
        SHEAF_UNROLL
        for (int i = 0; i < n; ++i) {
            clamped[i] = lesser(entry[i], used - 1);
            index[i] = 0;
        }
        add_trusted(list, clamped, index);
        uint32_t wanted = 0;
        SHEAF_UNROLL
        for (int i = 0; i < n; ++i) {
            if (entry[i] < used && list.accepts(static_cast<int64_t>(index[i]), report))
                wanted |= 1U << i;
            address[i] += index[i] * static_cast<uint64_t>(list.scale);
        }
        return wanted;
    }
};

} // namespace sheaf::simt
