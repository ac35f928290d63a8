// The general way to an address: the strided top of any layout by value, and the rest as a device
// descriptor.
#pragma once

#include "backend/simt/descriptor.hpp"
#include "backend/simt/index_map.hpp"
#include "layout/nest.hpp"

namespace sheaf::simt {

// A run, as a range of the move's bytes. It is empty if an index list leaves it out.
struct Run {
    int64_t begin = 0;
    int64_t end = 0;
    uintptr_t origin = 0; // byte p of the move lies at origin + p

    [[nodiscard]] SHEAF_HOST_DEVICE uintptr_t address(int64_t position) const {
        return origin + static_cast<uint64_t>(position);
    }
};

struct View {
    using Index = int64_t;

    struct Level {
        Divider<uint64_t> size; // of one copy
        int64_t stride;
    };

    int64_t first; // the byte at which the move begins
    int rank;
    int indexed; // whether levels[0] goes through `indices`
    int64_t core_size;
    const std::byte *core;  // null if the core is one run
    Level levels[max_axes]; // outermost first
    ColumnView indices;
    ListRules list;

    template <Lookups tables = Lookups::any>
    SHEAF_HOST_DEVICE Run run_at(uintptr_t base, int64_t position, IndexReport *report) const {
        int64_t rest = first + position;
        SHEAF_ROLLED
        for (int depth = 0; depth < rank; ++depth) {
            const Level &level = levels[depth];
            auto copy = static_cast<int64_t>(level.size.quotient(static_cast<uint64_t>(rest)));
            rest -= copy * static_cast<int64_t>(level.size.divisor);
            if (tables > Lookups::own && depth < indexed) {
                if (copy >= entries_in_use<tables>(list.count, report))
                    return {};
                const uint64_t index =
                    (tables == Lookups::any ? list.first_index() : 0) +
                    static_cast<uint64_t>(
                        tables != Lookups::any || indices.values != nullptr ? indices[copy] : copy);
                if (!list.accepts(index, report))
                    return {};
                copy = static_cast<int64_t>(index);
            }
            base += static_cast<uint64_t>(copy * level.stride);
        }
        const Found found =
            core == nullptr ? Found{rest, rest, core_size - rest} : descend(core, rest);
        return {position - found.before, position + found.left,
                base + static_cast<uint64_t>(found.offset) - static_cast<uint64_t>(position)};
    }
};

// As IndexMapWalk, for words `spacing` bytes apart. It descends once for each run that they lie in.
template <int n, uint32_t spacing>
struct ViewWalk {
    uintptr_t address[n];
    uint32_t wanted = 0;

    template <Lookups tables>
    SHEAF_HOST_DEVICE void walk(const View &view, uintptr_t base, int64_t first, int64_t length,
                                IndexReport *report) {
        const auto reach = static_cast<uint32_t>(lesser<int64_t>(length - first, n * spacing));
        SHEAF_ROLLED
        for (uint32_t next = 0; next * spacing < reach;) {
            const Run run = view.run_at<tables>(base, first + next * spacing, report);
            const uintptr_t origin = run.address(first);
            SHEAF_UNROLL
            for (uint32_t i = 0; i < n; ++i)
                if (i >= next)
                    address[i] = origin + uint64_t{i} * spacing;
            if (run.end == 0) {
                ++next;
                continue;
            }
            const uint32_t end =
                (static_cast<uint32_t>(lesser<int64_t>(run.end - first, reach)) + spacing - 1) /
                spacing;
            wanted |= (1U << end) - (1U << next);
            next = end;
        }
    }
};

} // namespace sheaf::simt
