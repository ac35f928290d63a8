// Arrays as the C API takes them, and the moves between them.
#pragma once

#include "array.hpp"

namespace sheaf::python {

using SharedType = std::shared_ptr<const Type>;

// The type of a view, from a cache. Its extent is the stride of its first axis, so that with a
// size of 1 there it is an entry along that axis.
SharedType view_type(const Element &element, const Axes &axes);

struct Operand {
    // The elements in C's order.
    explicit Operand(Array view);
    // An array, or as in mpi4py [array, datatype] or [array, count, datatype].
    static Operand of(nb::handle given, const char *name, Access access);
    // The first bytes of a dense array.
    static Operand packed(Array dense, int64_t bytes, const char *name);

    [[nodiscard]] sheaf_type handle() const { return type ? sheaf_type{*type} : SHEAF_PACKED; }
    [[nodiscard]] int64_t bytes() const { return type ? count * type->size() : count; }

    Array array;
    SharedType type; // null for packed bytes
    int64_t count = 1;

private:
    Operand(Array within, SharedType of, int64_t copies)
        : array(std::move(within)), type(std::move(of)), count(copies) {}
};

sheaf_op op_named(std::string_view name);

// True if they differ. It is a TypeError if one cannot become the other.
bool must_convert(const Element &to, const Element &from);

struct Move {
    // The result points into this object.
    [[nodiscard]] sheaf_move describe() const;

    Operand dst, src;
    sheaf_op op = SHEAF_REPLACE;
    sheaf_transform transform{}; // none if its size is 0
};
using Moves = std::vector<Move>;

// These append one move, or two through a temporary array if source and destination overlap.
void append_move(Moves &moves, Move move);
void append_copy(Moves &moves, Array dst, Array src, sheaf_op op);

} // namespace sheaf::python
