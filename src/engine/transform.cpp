// Checks a move that has a transform.
#include "engine/move.hpp"

namespace sheaf {
namespace {

Kind kind_of(const Operand &operand, const Operand &other, Kind wire) {
    if (operand.type != nullptr)
        return floating_kind(*operand.type, operand.names->type);
    if (wire == Kind::none && other.type == nullptr)
        fail(SHEAF_ERR_ARGUMENT, "both types are SHEAF_PACKED, so the transform needs a wire kind");
    return wire != Kind::none ? wire : floating_kind(*other.type, other.names->type);
}

void require_whole(int64_t bytes, Kind kind, const char *name) {
    if (bytes % size_of(kind) != 0)
        fail(SHEAF_ERR_ARGUMENT, "a transform needs whole reals, but ", name, " is ", bytes,
             ", which is no whole number of ", name_of(kind));
}

// A complex product takes both parts of a number at once. Every other op goes real by real.
Kind kind_for_op(const Move &move, Kind to, Kind from, int64_t reals) {
    if (!defined_on(move.op, to))
        fail(SHEAF_ERR_ARGUMENT, "op is ", name_of(move.op), ", which is not defined on ",
             name_of(to));
    if (move.op != SHEAF_PROD || to == real_part(to))
        return real_part(to);
    const int pair = 2 * size_of(from);
    if (reals % 2 != 0 || move.dst.offset % size_of(to) != 0 ||
        (move.src.indices.values.width != 0 &&
         (move.src.type->size() | move.src.offset) % pair != 0))
        fail(SHEAF_ERR_ARGUMENT, "a product of ", name_of(to),
             " needs whole pairs of reals, in the range and in each listed copy");
    return to;
}

} // namespace

Kind floating_kind(const Type &type, const char *name) {
    if (type.size() == 0)
        return Kind::none;
    const KindSet kinds = type.signature.kinds;
    const Kind kind = type.signature.only_kind();
    if (type.signature.mixed())
        fail(SHEAF_ERR_ARGUMENT, "a transform needs one floating kind on each side, but ", name,
             " mixes ", name_of(kind), " and ",
             name_of(static_cast<Kind>(std::countr_zero(kinds & (kinds - 1)))));
    if (real_part(kind) < Kind::float16 || real_part(kind) > Kind::float64)
        fail(SHEAF_ERR_ARGUMENT, "a transform takes floats of 16, 32 or 64 bits, but ", name,
             " holds ", name_of(kind));
    return kind;
}

Transfer check_transform(const Move &move) {
    const GivenTransform &given = move.transform;
    const int64_t src_size = packed_size_of(move.src), dst_size = packed_size_of(move.dst);
    const Kind from = real_part(kind_of(move.src, move.dst, given.wire)),
               to = kind_of(move.dst, move.src, given.wire);
    check_range(src_size, move.src.offset, move.all_bytes ? 0 : move.bytes, move.src.names->offset);
    check_range(dst_size, move.dst.offset, 0, move.dst.names->offset);
    const int64_t bytes = move.all_bytes ? src_size - move.src.offset : move.bytes;
    require_whole(move.src.offset, from, move.src.names->offset);
    require_whole(bytes, from, move.all_bytes ? move.src.names->count : "bytes");
    require_whole(move.dst.offset, real_part(to), move.dst.names->offset);

    const int64_t reals = bytes / size_of(from),
                  room = (dst_size - move.dst.offset) / size_of(real_part(to));
    if (reals > room || (reals < room && move.all_bytes && move.dst.type != nullptr))
        fail(reals > room && move.all_bytes ? SHEAF_ERR_TRUNCATED : SHEAF_ERR_ARGUMENT,
             "the move has ", reals, " reals of ", name_of(from), ", and dst has room for ", room,
             " of ", name_of(real_part(to)));
    if (reals == 0)
        return {};

    Transfer transfer{side_of(move.src), side_of(move.dst), bytes, move.op};
    transfer.unordered = move.unordered;
    transfer.signature = &builtin(kind_for_op(move, to, from, reals)).signature;
    transfer.transform = {.from = from,
                          .to = real_part(to),
                          .period = given.only_converts() ? 1 : given.period,
                          .first = move.src.offset / size_of(from),
                          .scale = given.scale,
                          .shift = given.shift};
    return transfer;
}

} // namespace sheaf
