#include "operand.hpp"

#include "overlap.hpp"

#include <nanobind/stl/shared_ptr.h>

namespace sheaf::python {
namespace {

// Orders the axes as the destination lies in memory, so that sheaf sees the longest runs.
void follow_destination(Array &dst, Array &src, sheaf_op op) {
    size_t kept = 0;
    for (size_t axis = 0; axis < dst.axes.size(); ++axis) {
        Axis to = dst.axes[axis], from = src.axes[axis];
        if (to.stride < 0 || (to.stride == 0 && op == SHEAF_REPLACE)) {
            dst.data += (to.size - 1) * to.stride;
            src.data += (to.size - 1) * from.stride;
            const int64_t size = to.stride == 0 ? 1 : to.size; // as in NumPy, the last one wins
            to = {size, -to.stride};
            from = {size, -from.stride};
        }
        if (to.size == 1)
            continue;
        size_t place = kept++;
        for (; place > 0 && dst.axes[place - 1].stride < to.stride; --place) {
            dst.axes[place] = dst.axes[place - 1];
            src.axes[place] = src.axes[place - 1];
        }
        dst.axes[place] = to;
        src.axes[place] = from;
    }
    dst.axes.resize(kept);
    src.axes.resize(kept);
}

void require_dense(const Array &array, const char *name) {
    if (!array.dense())
        raise(PyExc_ValueError, name, " must be contiguous, in C's order");
}

} // namespace

SharedType view_type(const Element &element, const Axes &axes) {
    struct Cached {
        const Element *element = nullptr;
        Axes axes;
        SharedType type;
    };
    constexpr int index_bits = 10;
    static auto &cache = *new std::array<Cached, 1 << index_bits>;
    auto hash = reinterpret_cast<uint64_t>(&element);
    for (const Axis &axis : axes)
        for (const int64_t number : {axis.size, axis.stride})
            hash = (hash ^ hash >> 32 ^ static_cast<uint64_t>(number)) * 0x9E3779B97F4A7C15;
    Cached &cached = cache[hash >> (64 - index_bits)];
    if (cached.element != &element || cached.axes != axes) {
        Shape shape, strides;
        for (const Axis &axis : axes) {
            shape.push_back(axis.size);
            strides.push_back(axis.stride);
        }
        const Type view = Type::strided(shape, strides, element.type);
        cached = {&element, axes,
                  std::make_shared<Type>(Type::resized(view, 0, axes.empty() ? 0 : strides[0]))};
    }
    return cached.type;
}

Operand::Operand(Array view)
    : array(std::move(view)), type(view_type(*array.element, array.axes)) {}

Operand Operand::of(nb::handle given, const char *name, Access access) {
    if (!nb::isinstance<nb::list>(given) && !nb::isinstance<nb::tuple>(given))
        return Operand(Array(given, name, access));
    const nb::object parts = nb::module_::import_("sheaf._types").attr("with_type")(given, name);
    Array array(parts[0], name, access);
    std::ranges::sort(array.axes, std::greater(), &Axis::stride);
    if (!array.dense())
        raise(PyExc_ValueError, name, " has a datatype, so its array must be contiguous");
    // A copy of its own, so that no Python object has to outlive it.
    auto type = std::make_shared<const Type>(Type::dup(nb::cast<const Type &>(parts[2])));
    const int64_t bytes = array.size() * array.element->bytes, extent = type->bounds().extent;
    if (parts[1].is_none() && (extent <= 0 || bytes % extent != 0))
        raise(PyExc_ValueError, name, " needs a count, since its ", bytes,
              " bytes are no multiple of the datatype's extent, ", extent);
    const auto count = parts[1].is_none() ? bytes / extent : nb::cast<int64_t>(parts[1]);
    if (const Bounds all = Type::contiguous(count, *type).true_bounds();
        all.extent > 0 && (all.lb < 0 || all.lb + all.extent > bytes))
        raise(PyExc_ValueError, name, " has ", bytes, " bytes, but its datatype reaches from ",
              all.lb, " to ", all.lb + all.extent);
    return {std::move(array), std::move(type), count};
}

Operand Operand::packed(Array dense, int64_t bytes, const char *name) {
    require_dense(dense, name);
    if (const int64_t held = dense.size() * dense.element->bytes; held < bytes)
        raise(PyExc_ValueError, name, " has ", held, " bytes, but ", bytes, " are needed");
    return {std::move(dense), nullptr, bytes};
}

sheaf_op op_named(std::string_view name) {
    static constexpr std::pair<std::string_view, sheaf_op> ops[]{
        {"replace", SHEAF_REPLACE}, {"sum", SHEAF_SUM},   {"prod", SHEAF_PROD},
        {"min", SHEAF_MIN},         {"max", SHEAF_MAX},   {"land", SHEAF_LAND},
        {"lor", SHEAF_LOR},         {"lxor", SHEAF_LXOR}, {"band", SHEAF_BAND},
        {"bor", SHEAF_BOR},         {"bxor", SHEAF_BXOR}, {"minloc", SHEAF_MINLOC},
        {"maxloc", SHEAF_MAXLOC}};
    return named(ops, name, "op");
}

bool must_convert(const Element &to, const Element &from) {
    if (&to != &from && (to.family != from.family || to.family == Element::Family::other))
        raise(PyExc_TypeError,
              "sheaf converts only among floats, or among complex numbers, and not ", from.name,
              " to ", to.name);
    return &to != &from;
}

sheaf_move Move::describe() const {
    sheaf_move move = make_move(src.array.data, src.count, src.handle(), dst.array.data, dst.count,
                                dst.handle(), op);
    move.transform = transform.struct_size != 0 ? &transform : nullptr;
    return move;
}

void append_move(Moves &moves, Move move) {
    if (may_overlap(move.dst.array, move.src.array)) {
        const int64_t bytes = move.src.bytes();
        const Operand plain(move.dst.array.allocate({bytes}, *element_named("uint8")));
        moves.push_back({plain, move.src});
        if (move.transform.struct_size != 0)
            move.transform.wire = move.src.array.element->type;
        move.src = move.dst.type ? Operand::packed(plain.array, bytes, "") : plain;
    }
    moves.push_back(std::move(move));
}

void append_copy(Moves &moves, Array dst, Array src, sheaf_op op) {
    if (!std::ranges::equal(dst.axes, src.axes, {}, &Axis::size, &Axis::size) &&
        !src.broadcast_to(dst.shape()))
        raise(PyExc_ValueError, "a source of shape ", text_of(src.shape()),
              " does not fit a destination of shape ", text_of(dst.shape()));
    const bool converts = must_convert(*dst.element, *src.element);
    if (dst.size() == 0)
        return;
    follow_destination(dst, src, op);
    append_move(moves, {Operand(std::move(dst)), Operand(std::move(src)), op,
                        converts ? make_transform() : sheaf_transform{}});
}

} // namespace sheaf::python
