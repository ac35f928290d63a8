#include "layout/type.hpp"

#include "support/checked.hpp"

#include <array>

namespace sheaf {
namespace {

constexpr const char *a_bound = "a bound";
constexpr const char *an_offset = "an offset in bytes";

// An empty type without set bounds leaves no trace in a parent, wherever it is placed.
bool traceless(const Type &type) {
    return !type.data.node && !type.sticky;
}

// Gathers the bounds and alignment of a new type from the blocks that it holds.
class Outline {
public:
    // `length` copies of `old`, one extent apart, from `offset`.
    void add(int64_t offset, int64_t length, const Type &old) {
        if (old.data.node)
            alignment_ = std::max(alignment_, old.alignment);
        if (!old.sticky)
            return;
        const Int128 first = Int128{offset} + old.lb;
        const Int128 last = first + Int128{length - 1} * old.extent;
        const Int128 lb = std::min(first, last);
        const Int128 ub = std::max(first, last) + old.extent;
        lb_ = sticky_ ? std::min(lb_, lb) : lb;
        ub_ = sticky_ ? std::max(ub_, ub) : ub;
        sticky_ = true;
    }

    [[nodiscard]] Type finish(Form data, Signature signature) const {
        Type type;
        if (data.node) {
            checked_add(data.origin, data.node->low, a_bound);
            checked_add(data.origin, data.node->high, a_bound);
            type.data = std::move(data);
            type.signature = std::move(signature);
            type.alignment = alignment_;
        }
        type.sticky = sticky_;
        if (sticky_) {
            type.lb = narrow(lb_, "the lower bound");
            type.extent = checked_sub(narrow(ub_, "the upper bound"), type.lb, "the extent");
        } else {
            type.lb = type.true_lb();
            type.extent =
                checked_mul(divide_up(type.true_extent(), alignment_), alignment_, "the extent");
            checked_add(type.lb, type.extent, "the upper bound");
        }
        return type;
    }

private:
    Int128 lb_ = 0, ub_ = 0;
    int alignment_ = 1;
    bool sticky_ = false;
};

Type make_builtin(Kind kind) {
    Blocks blocks(2);
    if (kind == Kind::short_int) {
        blocks.add(0, sizeof(short), 1, single_byte());
        blocks.add(alignof(int), sizeof(int), 1, single_byte());
    } else {
        blocks.add(0, size_of(kind), 1, single_byte());
    }
    Type type;
    type.data = std::move(blocks).finish();
    type.signature.kinds = set_of(kind);
    type.alignment = alignment_of(kind);
    type.extent = divide_up(type.true_extent(), type.alignment) * type.alignment;
    return type;
}

// Without bounds, so that only its data counts in a parent.
Type bare(Type type) {
    type.sticky = false;
    return type;
}

// One dimension of an array whose places hold `inner` and are `unit` bytes apart.
Type dimension_share(const Share &share, const Type &inner, int64_t unit) {
    if (share.block == 0 || share.first >= share.size)
        return {};
    Type place = bare(inner);
    place.extent = unit;
    const int64_t room = share.size - share.first;
    const int64_t whole = room < share.block ? 0 : (room - share.block) / share.period + 1;
    const Int128 rest_first = share.first + Int128{whole} * share.period;
    const int64_t rest =
        rest_first < share.size ? share.size - static_cast<int64_t>(rest_first) : 0;

    const Type blocks = vector(whole, share.block, share.period, unit, place);
    const std::array lengths{int64_t{1}, rest};
    const std::array offsets{share.first * unit, (share.size - rest) * unit};
    const std::array<const Type *, 2> types{&blocks, &place};
    return structure(lengths, offsets, types);
}

} // namespace

const Type &builtin(Kind kind) {
    static const auto *const all = [] { // outlives static destructors
        auto types = std::make_unique<std::array<Type, kind_limit>>();
        for (size_t number = 1; number < kind_limit; ++number)
            (*types)[number] = make_builtin(static_cast<Kind>(number));
        return types.release();
    }();
    return (*all)[static_cast<size_t>(kind)];
}

Type vector(int64_t count, int64_t length, int64_t stride, int64_t unit, const Type &old) {
    if (count == 0 || length == 0 || traceless(old))
        return {};
    const int64_t step = count == 1 ? 0 : checked_mul(stride, unit, "the stride in bytes");
    Outline outline;
    outline.add(0, length, old);
    outline.add(checked_mul(count - 1, step, "count times stride"), length, old);
    return outline.finish(
        {repeat(count, step, repeat(length, old.extent, old.data.node)), old.data.origin},
        old.signature);
}

Type indexed(Numbers lengths, Numbers offsets, int64_t unit, const Type &old) {
    if (traceless(old))
        return {};
    Outline outline;
    Blocks blocks(std::ssize(offsets));
    for (size_t index = 0; index < offsets.size(); ++index) {
        if (lengths[index] == 0)
            continue;
        const int64_t offset = checked_mul(offsets[index], unit, an_offset);
        outline.add(offset, lengths[index], old);
        blocks.add(checked_add(offset, old.data.origin, an_offset), lengths[index], old.extent,
                   old.data.node);
    }
    return outline.finish(std::move(blocks).finish(), old.signature);
}

Type indexed_block(int64_t length, Numbers offsets, int64_t unit, const Type &old) {
    if (offsets.empty() || length == 0 || traceless(old))
        return {};
    const auto [least, most] = std::ranges::minmax(offsets);
    Outline outline;
    outline.add(checked_mul(least, unit, an_offset), length, old);
    outline.add(checked_mul(most, unit, an_offset), length, old);
    if (!old.data.node)
        return outline.finish({}, {});

    checked_sub(most * unit, least * unit, "the span of the data");
    const int64_t first = offsets[0] * unit;
    Column column;
    column.reserve(std::ssize(offsets));
    for (const int64_t offset : offsets)
        column.push_back(offset * unit - first);
    return outline.finish({list(std::move(column), repeat(length, old.extent, old.data.node)),
                           checked_add(first, old.data.origin, an_offset)},
                          old.signature);
}

Type structure(Numbers lengths, Numbers offsets, std::span<const Type *const> types) {
    Outline outline;
    Blocks blocks(std::ssize(offsets));
    SignatureBuilder signature;
    for (size_t index = 0; index < offsets.size(); ++index) {
        const Type &member = *types[index];
        if (lengths[index] == 0 || traceless(member))
            continue;
        outline.add(offsets[index], lengths[index], member);
        blocks.add(checked_add(offsets[index], member.data.origin, an_offset), lengths[index],
                   member.extent, member.data.node);
        signature.add(member.signature, lengths[index] * member.size());
    }
    return outline.finish(std::move(blocks).finish(), std::move(signature).finish());
}

Type resized(const Type &old, int64_t lb, int64_t extent) {
    checked_add(narrow(lb, "lb"), narrow(extent, "extent"), "lb plus extent");
    Type type = old;
    type.lb = lb;
    type.extent = extent;
    type.sticky = true;
    return type;
}

Type strided(Numbers shape, Numbers byte_strides, const Type &old) {
    if (std::ranges::find(shape, 0) != shape.end())
        return {};
    Type type = old;
    for (size_t dimension = shape.size(); dimension-- > 0;)
        type = vector(shape[dimension], 1, byte_strides[dimension], 1, type);
    return type;
}

Type array_share(std::span<const Share> dimensions, const Type &old) {
    Type type = old;
    int64_t unit = old.extent;
    for (const Share &share : dimensions) {
        const int64_t whole = checked_mul(unit, share.size, "the array's extent");
        type = dimension_share(share, type, unit);
        unit = whole;
    }
    return resized(type, 0, unit);
}

} // namespace sheaf
