// A caller's index list, and what a move may find wrong in it.
#pragma once

#include "layout/column.hpp"

namespace sheaf {

// How many entries of an index list are in use. It is read when a move runs.
struct ListCount {
    // NOLINTNEXTLINE(performance-enum-size): jobs are compared as bytes, so this has no padding
    enum class Of : int32_t { move, send, receive };

    const void *value; // null for all
    int64_t capacity;
    const uint32_t *phase; // as in a Selector: if it is not 0, the value lies `shift` bytes further
    int64_t shift;
    int32_t width;
    Of of;
    int32_t peer, tag; // of a message

    [[nodiscard]] SHEAF_HOST_DEVICE bool allows(int64_t count) const {
        return count >= 0 && count <= capacity;
    }
};

struct IndexList {
    ColumnView values{}; // of width 0 if the side has no list, and null for 0, 1, 2 and so on
    const void *count = nullptr;
    const void *first = nullptr;
    int64_t bound = 0;
    // A message's count stands in for `count`. The `appended` ones before it in its array are those
    // of the receives that it follows, and are added to `first`.
    const ListCount *message = nullptr;
    const void *known = nullptr; // a plan's host copy of constant values
    int32_t appended = 0;
    bool unique = false, constant = false;
    bool checked = false; // it is the library's own: all values are in use, and within the bound

    [[nodiscard]] bool consecutive() const { return values.values == nullptr; }
    [[nodiscard]] bool starts_at_zero() const { return first == nullptr && appended == 0; }
    bool operator==(const IndexList &) const = default;
};

// Kernels write it, so each fact is one word. Only the thread that raises has_bad_message writes
// the facts of a message.
struct IndexReport {
    int64_t has_bad_index;
    int64_t bad_index;
    int64_t has_bad_count;
    int64_t bad_count;
    int64_t has_bad_message;
    int64_t message_count;
    ListCount message;

    [[nodiscard]] bool any() const {
        return (has_bad_index | has_bad_count | has_bad_message) != 0;
    }
};

} // namespace sheaf
