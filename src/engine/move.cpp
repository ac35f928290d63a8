#include "engine/move.hpp"

namespace sheaf {
namespace {

void check_boundary(const Operand &operand, int64_t position, const char *what) {
    if (const ElementByte at = operand.type->signature.at(position); at.phase != 0)
        fail(SHEAF_ERR_ARGUMENT, "arithmetic needs whole elements, but ", what, " reaches byte ",
             position, " of ", operand.names->type, "'s packed bytes, ", at.phase, " bytes into a ",
             name_of(at.kind));
}

void check_op(const Signature &signature, int64_t offset, int64_t bytes, sheaf_op op) {
    for (KindSet rest = signature.kinds_in(offset, bytes); rest != 0; rest &= rest - 1)
        if (const auto kind = static_cast<Kind>(std::countr_zero(rest)); !defined_on(op, kind))
            fail(SHEAF_ERR_ARGUMENT, "op is ", name_of(op), ", which is not defined on ",
                 name_of(kind));
}

} // namespace

void check_arithmetic(const Move &move, Transfer &transfer) {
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
    transfer.unordered = move.unordered;
    transfer.signature = &typed.type->signature;
    transfer.signature_offset = typed.offset;
}

} // namespace sheaf
