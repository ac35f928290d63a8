// An array of 64-bit numbers that takes 32 bits each while they all fit.
#pragma once

#include "support/huge_pages.hpp"
#include "support/portable.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sheaf {

// A column, or a caller's index list, wherever it lives.
struct ColumnView {
    const void *values;
    int64_t width; // 4 or 8; 0 if there is no column

    SHEAF_HOST_DEVICE int64_t operator[](int64_t index) const {
        return width == 4 ? static_cast<const int32_t *>(values)[index]
                          : static_cast<const int64_t *>(values)[index];
    }
    bool operator==(const ColumnView &) const = default;
};

class Column {
public:
    void reserve(int64_t count) { reserve_in_huge_pages(narrow_, static_cast<size_t>(count)); }

    [[gnu::always_inline]] void push_back(int64_t value) {
        if (wide_.empty() && value == static_cast<int32_t>(value)) {
            const auto fitted = static_cast<int32_t>(value);
            narrow_.push_back(fitted); // the lvalue overload is the one that inlines
        } else
            push_wide(value);
    }

    void shrink_to_fit() {
        // Not vector's own, which hides a failed allocation.
        if (narrow_.capacity() > narrow_.size())
            narrow_ = std::vector<int32_t>(narrow_);
        if (wide_.capacity() > wide_.size())
            wide_ = std::vector<int64_t>(wide_);
    }

    [[nodiscard]] int64_t size() const {
        return static_cast<int64_t>(narrow_.size() + wide_.size());
    }
    [[nodiscard]] bool empty() const { return size() == 0; }

    [[nodiscard]] ColumnView view() const {
        if (!wide_.empty())
            return {wide_.data(), 8};
        return {narrow_.data(), narrow_.empty() ? 0 : 4};
    }

    int64_t operator[](int64_t index) const {
        const auto at = static_cast<size_t>(index);
        return wide_.empty() ? narrow_[at] : wide_[at];
    }

private:
    [[gnu::noinline]] void push_wide(int64_t value) {
        if (wide_.empty()) {
            wide_.reserve(narrow_.capacity());
            wide_.assign(narrow_.begin(), narrow_.end());
            narrow_ = std::vector<int32_t>();
        }
        wide_.push_back(value);
    }

    std::vector<int32_t> narrow_;
    std::vector<int64_t> wide_;
};

// The last index in [first, last] whose value is at most `value`; values ascend.
SHEAF_HOST_DEVICE int64_t last_at_most(ColumnView column, int64_t first, int64_t last,
                                       int64_t value) {
    SHEAF_ROLLED
    while (first < last) {
        const int64_t middle = (first + last + 1) >> 1;
        if (column[middle] <= value)
            first = middle;
        else
            last = middle - 1;
    }
    return first;
}

} // namespace sheaf
