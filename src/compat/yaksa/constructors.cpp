// The functions that make types. sheaf places the data, and yaksa's bounds are worked out here.
#include "compat/yaksa/layout.hpp"

#include <algorithm>
#include <cstring>

using namespace sheaf;
using namespace sheaf::yaksa;

namespace {

__extension__ using Wide = __int128;

int64_t narrow(Wide value) {
    if (value < INT64_MIN || value > INT64_MAX)
        refuse();
    return static_cast<int64_t>(value);
}

// Gathers the bounds and alignment of a new type from the blocks that it holds.
class Outline {
public:
    // sheaf comes first, since it refuses negative lengths and offsets that overflow.
    explicit Outline(Type made) : type_(std::move(made)) {}

    // `length` copies of `old`, one extent apart, from byte `offset`.
    void add(Wide offset, int64_t length, const Layout &old) {
        if (length == 0 || (old.size == 0 && old.bounds == Bounds{0, 0}))
            return;
        const Wide first = offset + old.bounds.lb;
        const Wide last = first + Wide{length - 1} * old.bounds.extent;
        const Wide lb = std::min(first, last), ub = std::max(first, last) + old.bounds.extent;
        lb_ = empty_ ? lb : std::min(lb_, lb);
        ub_ = empty_ ? ub : std::max(ub_, ub);
        empty_ = false;
        if (old.size > 0)
            alignment_ = std::max(alignment_, old.alignment);
    }

    void pad() { ub_ += (lb_ - ub_) & (alignment_ - 1); }

    // A resize counts towards SHEAF_MAX_DEPTH, so there is one only where sheaf's bounds differ.
    Layout finish() && {
        const Bounds bounds{narrow(lb_), narrow(ub_ - lb_)};
        if (type_.bounds() != bounds)
            type_ = Type::resized(type_, bounds.lb, bounds.extent);
        return {std::move(type_), alignment_};
    }

private:
    Type type_;
    Wide lb_ = 0, ub_ = 0;
    int64_t alignment_ = 1;
    bool empty_ = true;
};

// What strides and offsets count.
enum class Unit : uint8_t { extent, byte };

Wide bytes_in(Unit unit, const Layout &old) {
    return unit == Unit::extent ? old.bounds.extent : 1;
}

template <class Make>
int construct(yaksa_type_t old, yaksa_type_t *type, const Make &make) {
    return guarded([&] {
        required(type);
        *type = publish(make(layout_of(old)));
    });
}

int make_vector(int64_t count, int64_t length, int64_t stride, Unit unit, yaksa_type_t old,
                yaksa_type_t *type) {
    return construct(old, type, [&](const Layout &inner) {
        Outline outline((unit == Unit::extent ? Type::vector : Type::hvector)(count, length, stride,
                                                                              inner.type));
        if (count > 0 && length > 0) {
            outline.add(0, length, inner);
            outline.add(bytes_in(unit, inner) * (count - 1) * stride, length, inner);
        }
        return std::move(outline).finish();
    });
}

int make_indexed_block(int64_t count, int64_t length, const int64_t *offsets, Unit unit,
                       yaksa_type_t old, yaksa_type_t *type) {
    return construct(old, type, [&](const Layout &inner) {
        const auto places = array(offsets, count);
        Outline outline((unit == Unit::extent ? Type::indexed_block
                                              : Type::hindexed_block)(length, places, inner.type));
        if (count > 0) {
            const auto [least, most] = std::ranges::minmax(places);
            outline.add(bytes_in(unit, inner) * least, length, inner);
            outline.add(bytes_in(unit, inner) * most, length, inner);
        }
        return std::move(outline).finish();
    });
}

int make_indexed(int64_t count, const int64_t *lengths, const int64_t *offsets, Unit unit,
                 yaksa_type_t old, yaksa_type_t *type) {
    return construct(old, type, [&](const Layout &inner) {
        const auto sizes = array(lengths, count), places = array(offsets, count);
        Outline outline(
            (unit == Unit::extent ? Type::indexed : Type::hindexed)(sizes, places, inner.type));
        for (size_t block = 0; block < places.size(); ++block)
            outline.add(bytes_in(unit, inner) * places[block], sizes[block], inner);
        return std::move(outline).finish();
    });
}

// C lets an enum hold any int, so the argument is read as one.
sheaf_order order_of(const yaksa_subarray_order_e &given) {
    int order = 0;
    static_assert(sizeof order == sizeof given);
    std::memcpy(&order, &given, sizeof order);
    if (order != YAKSA_SUBARRAY_ORDER__C && order != YAKSA_SUBARRAY_ORDER__FORTRAN)
        refuse();
    return order == YAKSA_SUBARRAY_ORDER__C ? SHEAF_ORDER_C : SHEAF_ORDER_FORTRAN;
}

} // namespace

int yaksa_type_create_contig(intptr_t count, yaksa_type_t old, yaksa_info_t /*info*/,
                             yaksa_type_t *type) {
    return make_vector(1, count, 0, Unit::byte, old, type);
}

int yaksa_type_create_dup(yaksa_type_t old, yaksa_info_t /*info*/, yaksa_type_t *type) {
    return construct(old, type, [](const Layout &inner) {
        return Layout(Type::dup(inner.type), inner.alignment);
    });
}

int yaksa_type_create_vector(intptr_t count, intptr_t length, intptr_t stride, yaksa_type_t old,
                             yaksa_info_t /*info*/, yaksa_type_t *type) {
    return make_vector(count, length, stride, Unit::extent, old, type);
}

int yaksa_type_create_hvector(intptr_t count, intptr_t length, intptr_t stride, yaksa_type_t old,
                              yaksa_info_t /*info*/, yaksa_type_t *type) {
    return make_vector(count, length, stride, Unit::byte, old, type);
}

int yaksa_type_create_indexed_block(intptr_t count, intptr_t length, const intptr_t *offsets,
                                    yaksa_type_t old, yaksa_info_t /*info*/, yaksa_type_t *type) {
    return make_indexed_block(count, length, offsets, Unit::extent, old, type);
}

int yaksa_type_create_hindexed_block(intptr_t count, intptr_t length, const intptr_t *offsets,
                                     yaksa_type_t old, yaksa_info_t /*info*/, yaksa_type_t *type) {
    return make_indexed_block(count, length, offsets, Unit::byte, old, type);
}

int yaksa_type_create_indexed(intptr_t count, const intptr_t *lengths, const intptr_t *offsets,
                              yaksa_type_t old, yaksa_info_t /*info*/, yaksa_type_t *type) {
    return make_indexed(count, lengths, offsets, Unit::extent, old, type);
}

int yaksa_type_create_hindexed(intptr_t count, const intptr_t *lengths, const intptr_t *offsets,
                               yaksa_type_t old, yaksa_info_t /*info*/, yaksa_type_t *type) {
    return make_indexed(count, lengths, offsets, Unit::byte, old, type);
}

int yaksa_type_create_struct(intptr_t count, const intptr_t *lengths, const intptr_t *offsets,
                             const yaksa_type_t *types, yaksa_info_t /*info*/, yaksa_type_t *type) {
    return guarded([&] {
        required(type);
        const auto sizes = array(lengths, count), places = array(offsets, count);
        std::vector<sheaf_type> members;
        for (const yaksa_type_t member : array(types, count))
            members.push_back(layout_of(member).type);
        Outline outline(Type::structure(sizes, places, members));
        for (size_t block = 0; block < places.size(); ++block)
            outline.add(places[block], sizes[block], layout_of(types[block]));
        outline.pad();
        *type = publish(std::move(outline).finish());
    });
}

int yaksa_type_create_resized(yaksa_type_t old, intptr_t lb, intptr_t extent, yaksa_info_t /*info*/,
                              yaksa_type_t *type) {
    return construct(old, type, [&](const Layout &inner) {
        return Layout(Type::resized(inner.type, lb, extent), inner.alignment);
    });
}

int yaksa_type_create_subarray(int ndims, const intptr_t *sizes, const intptr_t *subsizes,
                               const intptr_t *starts, yaksa_subarray_order_e order,
                               yaksa_type_t old, yaksa_info_t /*info*/, yaksa_type_t *type) {
    return construct(old, type, [&](const Layout &inner) {
        return Layout(Type::subarray(array(sizes, ndims), array(subsizes, ndims),
                                     array(starts, ndims), order_of(order), inner.type),
                      inner.alignment);
    });
}
