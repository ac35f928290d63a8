// A table of offsets that a kernel reads: one of the library's own, or a caller's index list.
#pragma once

#include "backend/interface/transfer.hpp"

namespace sheaf::simt {

struct Lookup {
    ColumnView values;
    int64_t scale;     // bytes for each unit of a value
    const void *count; // of the entries in use, or null for all
    int64_t capacity;  // 0 for the library's own tables, which need no check
    int64_t bound;
    int64_t step;                // between the entries that are read
    const uint32_t *count_phase; // as in a Selector
    int64_t count_shift;

    [[nodiscard]] SHEAF_HOST_DEVICE int64_t entries_in_use(IndexReport *report) const {
        if (count == nullptr)
            return capacity;
        const int64_t shift = count_phase != nullptr && *count_phase != 0 ? count_shift : 0;
        const int64_t used =
            ColumnView{static_cast<const std::byte *>(count) + shift, values.width}[0];
        if (used >= 0 && used <= capacity)
            return used;
        report->bad_count = used;
        report->has_bad_count = 1;
        return 0;
    }

    [[nodiscard]] SHEAF_HOST_DEVICE bool accepts(int64_t index, IndexReport *report) const {
        if (static_cast<uint64_t>(index) < static_cast<uint64_t>(bound))
            return true;
        report->bad_index = index;
        report->has_bad_index = 1;
        return false;
    }
};

} // namespace sheaf::simt
