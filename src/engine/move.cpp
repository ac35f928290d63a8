#include "engine/move.hpp"

#include "support/checked.hpp"

namespace sheaf {
namespace {

// No process maps its first page, so a layout that reaches it has a null buffer for a base.
constexpr Int128 first_address = 4096;

int64_t size_of_stream(const Operand &operand) {
    return stream_size(operand.type != nullptr ? *operand.type : builtin(Kind::byte), operand.count,
                       operand.names->count);
}

Side side_of(const Operand &operand) {
    const Type &type = operand.type != nullptr ? *operand.type : builtin(Kind::byte);
    const auto base = reinterpret_cast<uintptr_t>(operand.buffer);
    const Side side{base + static_cast<uint64_t>(type.data.origin), type.copies(operand.count),
                    operand.offset, operand.indices};
    if (side.indexed() && stream_size(type, side.indices.bound, "an index list's bound") == 0)
        return side;
    if (base == 0 && Int128{type.data.origin} + side.footprint().low() < first_address)
        fail(SHEAF_ERR_ARGUMENT, operand.names->buffer,
             operand.type != nullptr ? " is null, and its type does not hold absolute addresses"
                                     : " is null");
    return side;
}

void check_boundary(const Operand &operand, int64_t position, const char *what) {
    if (const ElementByte at = operand.type->signature.at(position); at.phase != 0)
        fail(SHEAF_ERR_ARGUMENT, "arithmetic needs whole elements, but ", what, " reaches byte ",
             position, " of ", operand.names->type, "'s stream, ", at.phase, " bytes into a ",
             name_of(at.kind));
}

void check_op(const Signature &signature, int64_t offset, int64_t bytes, sheaf_op op) {
    for (KindSet rest = signature.kinds_in(offset, bytes); rest != 0; rest &= rest - 1)
        if (const auto kind = static_cast<Kind>(std::countr_zero(rest)); !defined_on(op, kind))
            fail(SHEAF_ERR_ARGUMENT, "op is ", name_of(op), ", which is not defined on ",
                 name_of(kind));
}

[[gnu::noinline]] void check_arithmetic(const Move &move, Transfer &transfer) {
    const Operand &typed = move.dst.type != nullptr ? move.dst : move.src;
    if (typed.type == nullptr)
        fail(SHEAF_ERR_ARGUMENT, "op is ", name_of(move.op),
             ", but both types are SHEAF_PACKED, which has no kinds");
    for (const Operand *operand : {&move.src, &move.dst})
        if (operand->type != nullptr) {
            check_boundary(*operand, operand->offset, operand->names->offset);
            check_boundary(*operand, operand->offset + transfer.bytes, "bytes");
        }
    if (move.src.type != nullptr && move.dst.type != nullptr) {
        const Signature &from = move.src.type->signature, &to = move.dst.type->signature;
        if (const auto at =
                first_mismatch(from, move.src.offset, to, move.dst.offset, transfer.bytes))
            fail(SHEAF_ERR_ARGUMENT, "arithmetic needs the same kinds on both sides, but ", *at,
                 " bytes into the move src_type has ", name_of(from.at(move.src.offset + *at).kind),
                 " and dst_type has ", name_of(to.at(move.dst.offset + *at).kind));
    }
    check_op(typed.type->signature, typed.offset, transfer.bytes, move.op);
    transfer.signature = &typed.type->signature;
    transfer.signature_offset = typed.offset;
}

} // namespace

int64_t stream_size(const Type &type, int64_t count, const char *count_name) {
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

void check_range(int64_t size, int64_t offset, int64_t bytes, const char *offset_name) {
    if (offset < 0)
        fail(SHEAF_ERR_ARGUMENT, offset_name, " is ", offset, ", and must not be negative");
    if (bytes < 0)
        fail(SHEAF_ERR_ARGUMENT, "bytes is ", bytes, ", and must not be negative");
    if (bytes > size - offset)
        fail(SHEAF_ERR_ARGUMENT, offset_name, " ", offset, " plus bytes ", bytes,
             " is past the end of a stream of ", size, " bytes");
}

Transfer check(const Move &move) {
    const int64_t src_size = size_of_stream(move.src), dst_size = size_of_stream(move.dst);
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
