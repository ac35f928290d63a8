// The kinds of the elements in the packed bytes, apart from where they lie in memory.
#pragma once

#include "layout/kind.hpp"
#include "layout/normal.hpp"
#include "layout/walk.hpp"

#include <bit>
#include <optional>

namespace sheaf {

// A kind map is a layout over an imaginary memory in which the one element of kind k lies at
// k * kind_spacing. The address of a packed byte thus gives its kind and its place in its element,
// and whatever builds, stores or reads layouts serves for kinds too.
constexpr int64_t kind_spacing = 64;

struct ElementByte {
    Kind kind;
    int phase; // bytes of the element that come before
};

SHEAF_HOST_DEVICE ElementByte element_byte(int64_t kind_address) {
    return {static_cast<Kind>(kind_address / kind_spacing),
            static_cast<int>(kind_address % kind_spacing)};
}

struct Signature {
    KindSet kinds = 0;
    Form kind_map; // repeats without end; empty if there is one kind

    [[nodiscard]] bool mixed() const { return kind_map.node != nullptr; }
    [[nodiscard]] Kind only_kind() const { return static_cast<Kind>(std::countr_zero(kinds)); }
    [[nodiscard]] int64_t period() const {
        return mixed() ? kind_map.node->size : size_of(only_kind());
    }
    [[nodiscard]] ElementByte at(int64_t position) const;

    // The most of a range that ends with a whole element.
    [[nodiscard]] int64_t whole_bytes(int64_t offset, int64_t bytes) const {
        return bytes - at(offset + bytes).phase;
    }

    [[nodiscard]] KindSet kinds_in(int64_t offset, int64_t bytes) const;

    // The largest power of two that divides the size of every element.
    [[nodiscard]] int64_t step() const;
};

// Calls visit(kind, bytes) for stretches of one kind that cover a range, in order.
template <class Visit>
void for_each_stretch(const Signature &signature, int64_t offset, int64_t bytes, Visit &&visit) {
    if (!signature.mixed())
        return visit(signature.only_kind(), bytes);
    const int64_t from = offset % signature.period();
    const Strip endless{signature.kind_map.node.get(), (from + bytes - 1) / signature.period() + 1,
                        0};
    for_each_rows(endless, from, from + bytes, [&](const Rows &rows) {
        const int64_t address = signature.kind_map.origin + rows.offset;
        if (rows.stride == 0)
            visit(element_byte(address).kind, rows.count * rows.bytes);
        else
            for (int64_t row = 0; row < rows.count; ++row)
                visit(element_byte(address + row * rows.stride).kind, rows.bytes);
    });
}

class SignatureBuilder {
public:
    void add(const Signature &member, int64_t bytes);
    Signature finish() &&;

private:
    void flush();

    KindSet kinds_ = 0;
    const Signature *pending_ = nullptr;
    int64_t pending_bytes_ = 0;
    std::optional<Blocks> blocks_;
    std::map<Kind, NodeRef> elements_;
};

// How far into the two ranges the kinds first differ, if they do. Both begin with a whole element.
std::optional<int64_t> first_mismatch(const Signature &a, int64_t a_offset, const Signature &b,
                                      int64_t b_offset, int64_t bytes);

} // namespace sheaf
