// A table of offsets that a kernel reads: one of the library's own, or a caller's index list.
#pragma once

#include "backend/interface/transfer.hpp"
#include "backend/simt/access.hpp"

namespace sheaf::simt {

struct Lookup {
    ColumnView values;
    int64_t step; // between the entries that are read
};

// The tables that a kernel can follow. Only the extended kernels take a list that has no values, a
// `first`, or the count of a message, so that the others need fewer registers.
enum class Lookups : uint8_t { none, own, simple_lists, any };

SHEAF_HOST_DEVICE int64_t read_count(const ListCount &count) {
    if (count.value == nullptr)
        return count.capacity;
    const int64_t shift = count.phase != nullptr && *count.phase != 0 ? count.shift : 0;
    return ColumnView{static_cast<const std::byte *>(count.value) + shift, count.width}[0];
}

template <Lookups tables = Lookups::any>
SHEAF_HOST_DEVICE int64_t entries_in_use(const ListCount &count, IndexReport *report) {
    if (count.value == nullptr)
        return count.capacity;
    const int64_t used =
        tables == Lookups::any ? read_count(count) : ColumnView{count.value, count.width}[0];
    if (count.allows(used))
        return used;
    if (tables != Lookups::any || count.of == ListCount::Of::move) {
        report->bad_count = used;
        report->has_bad_count = 1;
    } else if (claim(&report->has_bad_message)) {
        report->message_count = used;
        report->message.capacity = count.capacity;
        report->message.of = count.of;
        report->message.peer = count.peer;
        report->message.tag = count.tag;
    }
    return 0;
}

// What a caller's index list has beside its values.
struct ListRules {
    ListCount count;
    int64_t scale; // bytes for each unit of an index
    int64_t bound;
    const void *first;
    const ListCount *before; // of the receives that this one follows
    int32_t appended;
    int32_t width; // of an index, or 0 if there is no such list

    // What is added to each value.
    [[nodiscard]] SHEAF_HOST_DEVICE uint64_t first_index() const {
        auto sum = static_cast<uint64_t>(first != nullptr ? ColumnView{first, width}[0] : 0);
        SHEAF_ROLLED
        for (int index = 0; index < appended; ++index)
            if (const int64_t copies = read_count(before[index]); before[index].allows(copies))
                sum += static_cast<uint64_t>(copies);
        return sum;
    }

    [[nodiscard]] SHEAF_HOST_DEVICE bool accepts(uint64_t index, IndexReport *report) const {
        if (index < static_cast<uint64_t>(bound))
            return true;
        report->bad_index = static_cast<int64_t>(index);
        report->has_bad_index = 1;
        return false;
    }
};

} // namespace sheaf::simt
