// The functions that list a layout's segments. yaksa finds one by its number, and sheaf by its
// byte.
#include "compat/yaksa/layout.hpp"

#include <algorithm>

using namespace sheaf;
using namespace sheaf::yaksa;

namespace {

// How many segments hold some of the packed bytes [from, to).
int64_t segments_in(const Copies &copies, int64_t from, int64_t to) {
    int64_t segments = 0;
    check(sheaf_type_segment_count(copies.layout.type, copies.count, from, to - from, &segments));
    return segments;
}

// The packed offset of a segment that exists. Each step counts only within the half that it
// decides on, so the whole search costs about as much as one count.
int64_t start_of(const Copies &copies, int64_t segment) {
    if (segment == 0)
        return 0;
    int64_t before = 0, not_before = copies.bytes - 1;
    for (int64_t segment_before = 0; not_before - before > 1;) {
        const int64_t middle = before + (not_before - before) / 2;
        const int64_t reached = segment_before + segments_in(copies, before, middle + 1) - 1;
        if (reached < segment) {
            before = middle;
            segment_before = reached;
        } else {
            not_before = middle;
        }
    }
    return not_before;
}

} // namespace

int yaksa_iov_len(uintptr_t count, yaksa_type_t type, uintptr_t *segments) {
    return guarded([&] {
        const Copies copies(count, type);
        *required(segments) = static_cast<uintptr_t>(segments_in(copies, 0, copies.bytes));
    });
}

int yaksa_iov_len_max(uintptr_t count, yaksa_type_t type, uintptr_t limit, uintptr_t *segments,
                      uintptr_t *bytes) {
    return guarded([&] {
        required(segments);
        required(bytes);
        const Copies copies(count, type);
        // Of those that reach the first byte past the limit, the last is not whole.
        const bool cut = std::cmp_less(limit, copies.bytes);
        const int64_t whole = cut ? segments_in(copies, 0, static_cast<int64_t>(limit) + 1) - 1
                                  : segments_in(copies, 0, copies.bytes);
        *bytes = static_cast<uintptr_t>(cut ? start_of(copies, whole) : copies.bytes);
        *segments = static_cast<uintptr_t>(whole);
    });
}

int yaksa_iov(const char *base, uintptr_t count, yaksa_type_t type, uintptr_t skip, iovec *segments,
              uintptr_t capacity, uintptr_t *written) {
    return guarded([&] {
        required(written);
        const Copies copies(count, type);
        int64_t position = std::cmp_less(skip, segments_in(copies, 0, copies.bytes))
                               ? start_of(copies, static_cast<int64_t>(skip))
                               : copies.bytes;
        uintptr_t filled = 0;
        while (position < copies.bytes && filled < capacity) {
            std::array<sheaf_segment, 256> batch;
            int64_t found = 0, covered = 0;
            check(sheaf_type_segments(
                copies.layout.type, copies.count, position, copies.bytes - position, batch.data(),
                static_cast<int64_t>(std::min(batch.size(), capacity - filled)), &found, &covered));
            for (const sheaf_segment &segment : array(batch.data(), found))
                required(segments)[filled++] = {address_in(base, segment.offset),
                                                static_cast<size_t>(segment.bytes)};
            position += covered;
        }
        *written = filled;
    });
}
