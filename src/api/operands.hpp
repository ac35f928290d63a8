// The arguments that describe one side of a move or a message.
#pragma once

#include "api/handles.hpp"

namespace sheaf::api {

inline sheaf_op op_of(const sheaf_op &op) {
    return enumerator(op, SHEAF_MAXLOC, "op");
}

inline IndexList indices_of(const sheaf_indices *given, int64_t count, const char *name) {
    if (given == nullptr)
        return {};
    const sheaf_indices list = read_sized(given, name);
    if (list.type != SHEAF_INT32 && list.type != SHEAF_INT64)
        fail(SHEAF_ERR_ARGUMENT, name, "->type must be SHEAF_INT32 or SHEAF_INT64");
    const unsigned width = list.type == SHEAF_INT32 ? 4 : 8;
    if (list.values == nullptr && count > 0)
        fail(SHEAF_ERR_ARGUMENT, name, "->values is null, but must hold ", count, " indices");
    if ((reinterpret_cast<uintptr_t>(list.values) | reinterpret_cast<uintptr_t>(list.count)) %
            width !=
        0)
        fail(SHEAF_ERR_ARGUMENT, name, "->values and ->count must be aligned to ", width, " bytes");
    if (list.bound < 0)
        fail(SHEAF_ERR_ARGUMENT, name, "->bound is ", list.bound, ", and must not be negative");
    if (count > INT64_MAX / width)
        fail(SHEAF_ERR_OVERFLOW, "the size of ", count, " ", name, " does not fit 64 bits");
    return {{list.values, width}, list.count, list.bound, list.unique != 0};
}

inline Operand operand(const void *buffer, int64_t count, sheaf_type type, int64_t offset,
                       const IndexList &indices, const SideNames &names) {
    if (type == SHEAF_PACKED && indices.values.width != 0)
        fail(SHEAF_ERR_ARGUMENT, names.type, " is SHEAF_PACKED, which takes no index list");
    return {buffer, count,   type == SHEAF_PACKED ? nullptr : &type_of(type, names.type),
            offset, indices, &names};
}

} // namespace sheaf::api
