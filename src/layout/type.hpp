// A type: where its bytes are, what kinds they hold, and the bounds that MPI gives it.
#pragma once

#include "layout/normal.hpp"
#include "layout/signature.hpp"

#include <compare>
#include <span>

namespace sheaf {

// A cheap value: copies share their nodes.
struct Type {
    Form data;
    Signature signature;
    int64_t lb = 0;
    int64_t extent = 0;
    int alignment = 1;
    int depth = 0;       // constructors nested
    bool sticky = false; // the bounds were set, not derived from the data

    // Types with the same one move alike. Its pointers hold while a copy of the type lives.
    struct Identity {
        const Node *node, *kind_map;
        int64_t origin, kind_origin, extent;
        KindSet kinds;
        auto operator<=>(const Identity &) const = default;
    };
    [[nodiscard]] Identity identity() const {
        return {data.node.get(), signature.kind_map.node.get(),
                data.origin,     signature.kind_map.origin,
                extent,          signature.kinds};
    }

    [[nodiscard]] int64_t size() const { return data.node ? data.node->size : 0; }
    [[nodiscard]] int64_t true_lb() const { return data.node ? data.origin + data.node->low : 0; }
    [[nodiscard]] int64_t true_extent() const {
        return data.node ? data.node->high - data.node->low : 0;
    }
    [[nodiscard]] Strip copies(int64_t count) const {
        const Node *node = data.node.get();
        return node != nullptr ? Strip{node, count, extent} : Strip{single_byte().get(), 0, 1};
    }
};

const Type &builtin(Kind kind);

// The constructors. Counts and lengths are not negative; `unit` is the bytes that one step of a
// stride or offset stands for. They leave `depth` to the caller, since some are built from others.
using Numbers = std::span<const int64_t>;

Type vector(int64_t count, int64_t length, int64_t stride, int64_t unit, const Type &old);
Type indexed(Numbers lengths, Numbers offsets, int64_t unit, const Type &old);
Type indexed_block(int64_t length, Numbers offsets, int64_t unit, const Type &old);
Type structure(Numbers lengths, Numbers offsets, std::span<const Type *const> types);
Type resized(const Type &old, int64_t lb, int64_t extent);
Type strided(Numbers shape, Numbers byte_strides, const Type &old);

// Of one dimension of `size` places: blocks of `block`, `period` apart, from `first` to the end.
struct Share {
    int64_t size;
    int64_t first;
    int64_t block;
    int64_t period;
};

// A subarray or darray. The first dimension is the fastest.
Type array_share(std::span<const Share> dimensions, const Type &old);

} // namespace sheaf
