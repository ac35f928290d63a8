// A caller's move, checked and turned into a transfer.
#pragma once

#include "backend/interface/transfer.hpp"
#include "layout/type.hpp"
#include "support/error.hpp"

namespace sheaf {

// What the caller's function calls the arguments of a side.
struct SideNames {
    const char *buffer, *count, *type, *offset;
};

struct Operand {
    const void *buffer;
    int64_t count;
    const Type *type; // null for packed bytes
    int64_t offset;
    IndexList indices;
    const SideNames *names;
};

// A caller's sheaf_transform.
struct GivenTransform {
    int64_t period = 0; // 0 if there is none
    const double *scale = nullptr, *shift = nullptr;
    Kind wire = Kind::none;

    explicit operator bool() const { return period != 0; }
    [[nodiscard]] bool only_converts() const { return scale == nullptr && shift == nullptr; }
};

struct Move {
    Operand src, dst;
    int64_t bytes;
    bool all_bytes; // in place of `bytes`: the rest of the source
    sheaf_op op;
    bool unordered = false;
    bool apart = false;                 // no two targets meet, of its own or of its plan's
    const Selector *selector = nullptr; // for a plan to borrow
    Relocation relocation;
    GivenTransform transform;

    // As with Transfer, faster than an aggregate.
    Move(const Operand &from, const Operand &to, int64_t length, bool all, sheaf_op how)
        : src(from), dst(to), bytes(length), all_bytes(all), op(how) {}
};

void check_arithmetic(const Move &move, Transfer &transfer);
Transfer check_transform(const Move &move);

// The one kind that a side of a transform holds, which is none if its type is empty. `name` is the
// type's, for messages.
Kind floating_kind(const Type &type, const char *name);

// The rest is inline, since in sheaf_pack most of it folds away, and a small pack takes 100 ns in
// all.

// The bytes in `count` copies, once they and their bounds are known to fit.
inline int64_t packed_size(const Type &type, int64_t count, const char *count_name) {
    if (count < 0)
        fail(SHEAF_ERR_ARGUMENT, count_name, " is ", count, ", and must not be negative");
    if (count <= 1 || type.size() == 0)
        return count * type.size();
    const Int128 size = Int128{count} * type.size();
    if (size > INT64_MAX ||
        Int128{count - 1} * std::abs(type.extent) + type.true_extent() + std::abs(type.true_lb()) >
            INT64_MAX)
        fail(SHEAF_ERR_OVERFLOW, count_name, " is ", count,
             ", and the size or span of that many copies does not fit 64 bits");
    return static_cast<int64_t>(size);
}

inline void check_range(int64_t size, int64_t offset, int64_t bytes, const char *offset_name) {
    if (offset < 0)
        fail(SHEAF_ERR_ARGUMENT, offset_name, " is ", offset, ", and must not be negative");
    if (bytes < 0)
        fail(SHEAF_ERR_ARGUMENT, "bytes is ", bytes, ", and must not be negative");
    if (bytes > size - offset)
        fail(SHEAF_ERR_ARGUMENT, offset_name, " ", offset, " plus bytes ", bytes,
             " is past the end of the ", size, " packed bytes");
}

[[gnu::always_inline]] inline int64_t packed_size_of(const Operand &operand) {
    if (operand.type == nullptr && operand.count >= 0)
        return operand.count;
    return packed_size(operand.type != nullptr ? *operand.type : builtin(Kind::byte), operand.count,
                       operand.names->count);
}

[[gnu::always_inline]] inline Side side_of(const Operand &operand) {
    const auto base = reinterpret_cast<uintptr_t>(operand.buffer);
    if (operand.type == nullptr) {
        if (base == 0)
            fail(SHEAF_ERR_ARGUMENT, operand.names->buffer, " is null");
        return {base, {single_byte().get(), operand.count, 1}, operand.offset, operand.indices};
    }
    const Type &type = *operand.type;
    const Side side{base + static_cast<uint64_t>(type.data.origin), type.copies(operand.count),
                    operand.offset, operand.indices};
    if (side.indexed() && packed_size(type, side.indices.bound, "an index list's bound") == 0)
        return side;
    // No process maps its first page.
    if (base == 0 && Int128{type.data.origin} + side.footprint().low() < 4096)
        fail(SHEAF_ERR_ARGUMENT, operand.names->buffer,
             " is null, and its type does not hold absolute addresses");
    return side;
}

// Refuses a move that breaks a contract. The transfer borrows from the move's types.
[[gnu::always_inline]] inline Transfer check(const Move &move) {
    if (move.transform)
        return check_transform(move);
    const int64_t src_size = packed_size_of(move.src), dst_size = packed_size_of(move.dst);
    check_range(src_size, move.src.offset, move.all_bytes ? 0 : move.bytes, move.src.names->offset);
    check_range(dst_size, move.dst.offset, move.all_bytes ? 0 : move.bytes, move.dst.names->offset);
    const int64_t bytes = move.all_bytes ? src_size - move.src.offset : move.bytes;
    if (bytes > dst_size - move.dst.offset)
        fail(SHEAF_ERR_TRUNCATED, "src holds ", bytes, " bytes, and dst has room for ",
             dst_size - move.dst.offset);
    if (bytes == 0)
        return {};
    Transfer transfer{side_of(move.src), side_of(move.dst), bytes, move.op};
    if (transfer.arithmetic())
        check_arithmetic(move, transfer);
    return transfer;
}

} // namespace sheaf
