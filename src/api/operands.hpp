// The arguments that describe a move or a message.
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
    if (list.values == nullptr && list.count == nullptr && list.first == nullptr && count > 0)
        fail(SHEAF_ERR_ARGUMENT, name, "->values is null, but must hold ", count, " indices");
    if ((reinterpret_cast<uintptr_t>(list.values) | reinterpret_cast<uintptr_t>(list.count) |
         reinterpret_cast<uintptr_t>(list.first)) %
            width !=
        0)
        fail(SHEAF_ERR_ARGUMENT, name, "->values, ->count and ->first must be aligned to ", width,
             " bytes");
    if (list.bound < 0)
        fail(SHEAF_ERR_ARGUMENT, name, "->bound is ", list.bound, ", and must not be negative");
    if (count > INT64_MAX / width)
        fail(SHEAF_ERR_OVERFLOW, "the size of ", count, " ", name, " does not fit 64 bits");
    return {.values = {list.values, width},
            .count = list.count,
            .first = list.first,
            .bound = list.bound,
            .unique = list.unique != 0,
            .constant = list.constant != 0};
}

// The lists of a rebind, as Plan::NewSides takes them. count_of(i) is the length of list i.
class NewLists {
public:
    template <class CountOf>
    NewLists(const sheaf_indices *const *given, int64_t count, const char *name,
             const CountOf &count_of) {
        if (given == nullptr)
            return;
        lists_.resize(static_cast<size_t>(count));
        for (size_t index = 0; index < lists_.size(); ++index) {
            if (given[index] != nullptr)
                lists_[index] = indices_of(given[index], count_of(index),
                                           concat(name, '[', index, ']').c_str());
            pointers_.push_back(given[index] != nullptr ? &lists_[index] : nullptr);
        }
    }

    [[nodiscard]] const IndexList *const *get() const {
        return pointers_.empty() ? nullptr : pointers_.data();
    }

private:
    std::vector<IndexList> lists_;
    std::vector<const IndexList *> pointers_;
};

inline Kind wire_of(sheaf_type wire, const char *name) {
    if (wire == nullptr)
        return Kind::none;
    const Type &type = type_of(wire, name);
    const Kind kind = floating_kind(type, name);
    if (type.size() != size_of(kind))
        fail(SHEAF_ERR_ARGUMENT, name, " must be a single element, such as SHEAF_FLOAT");
    return kind;
}

inline GivenTransform transform_of(const sheaf_transform *given) {
    if (given == nullptr)
        return {};
    const sheaf_transform transform = read_sized(given, "transform");
    if (not_negative(transform.period, "transform->period") > INT64_MAX / int64_t{sizeof(double)})
        fail(SHEAF_ERR_OVERFLOW, "transform->period is ", transform.period,
             ", and so many doubles do not fit 64 bits");
    if ((reinterpret_cast<uintptr_t>(transform.scale) |
         reinterpret_cast<uintptr_t>(transform.shift)) %
            alignof(double) !=
        0)
        fail(SHEAF_ERR_ARGUMENT, "transform->scale and ->shift must be aligned to 8 bytes");
    return {std::max<int64_t>(transform.period, 1), transform.scale, transform.shift,
            wire_of(transform.wire, "transform->wire")};
}

inline Operand operand(const void *buffer, int64_t count, sheaf_type type, int64_t offset,
                       const IndexList &indices, const SideNames &names) {
    if (type == SHEAF_PACKED && indices.values.width != 0)
        fail(SHEAF_ERR_ARGUMENT, names.type, " is SHEAF_PACKED, which takes no index list");
    return {buffer, count,   type == SHEAF_PACKED ? nullptr : &type_of(type, names.type),
            offset, indices, &names};
}

inline constexpr SideNames src_names{"src", "src_count", "src_type", "src_offset"};
inline constexpr SideNames dst_names{"dst", "dst_count", "dst_type", "dst_offset"};

inline Move move_of(const sheaf_move &given) {
    if (given.reserved != 0)
        fail(SHEAF_ERR_ARGUMENT, "reserved is ", given.reserved, ", and must be 0");
    if ((given.flags & ~int64_t{SHEAF_MOVE_UNORDERED}) != 0)
        fail(SHEAF_ERR_ARGUMENT, "flags is ", given.flags,
             ", and must be 0 or SHEAF_MOVE_UNORDERED");
    Move move{operand(given.src, given.src_count, given.src_type, given.src_offset,
                      indices_of(given.src_indices, given.src_count, "src_indices"), src_names),
              operand(given.dst, given.dst_count, given.dst_type, given.dst_offset,
                      indices_of(given.dst_indices, given.dst_count, "dst_indices"), dst_names),
              given.bytes, given.bytes == SHEAF_ALL_BYTES, op_of(given.op)};
    move.unordered = given.flags != 0;
    move.transform = transform_of(given.transform);
    return move;
}

} // namespace sheaf::api
