// Page faults are much of the time that a long array takes to fill.
#pragma once

#include <cstdint>
#include <sys/mman.h>
#include <vector>

namespace sheaf {

// Huge pages are a hint, which may be refused.
template <class T>
void reserve_in_huge_pages(std::vector<T> &array, size_t count) {
    array.reserve(count);
    constexpr uintptr_t huge_page = 2 << 20;
    const auto begin = reinterpret_cast<uintptr_t>(array.data());
    const uintptr_t first = (begin / huge_page + 1) * huge_page,
                    end = (begin + array.capacity() * sizeof(T)) / huge_page * huge_page;
    if (first < end)
        (void)madvise(reinterpret_cast<void *>(first), end - first, MADV_HUGEPAGE);
}

} // namespace sheaf
