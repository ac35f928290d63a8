#include "mpi/pattern/arrays.hpp"

#include "support/checked.hpp"

namespace sheaf::mpi {
namespace {

Kind own_kind(const ArraySide &side) {
    return real_part(floating_kind(*side.type, side.names->type));
}

ArrayKey::Entry entry_key(const ArraySide &side, const EntriesByPeer &entries,
                          PointerQuery *query) {
    ArrayKey::Entry key{side.type->identity(), 0, MemoryType{}};
    const Operand whole = side.entries(entries.bound);
    if (const int64_t bytes = packed_size_of(whole); bytes > 0) {
        const Side all = side_of(whole);
        key.misalignment = all.address % 16;
        if (query != nullptr)
            key.memory = query->uniform(all, bytes, side.names->buffer);
    }
    return key;
}

ArrayKey::Factors factors_key(const double *numbers, int64_t period, const char *name,
                              PointerQuery *query) {
    if (numbers == nullptr)
        return {};
    const int64_t bytes = period * int64_t{sizeof(double)};
    const auto memory =
        query != nullptr ? query->uniform(Side::dense(numbers, bytes), bytes, name) : MemoryType{};
    const bool pageable = memory == MemoryType{};
    return {pageable ? nullptr : numbers, pageable, memory};
}

} // namespace

Kind CallArray::wire() const {
    return !transform                     ? Kind::none
           : transform.wire != Kind::none ? real_part(transform.wire)
                                          : own_kind(source);
}

int64_t CallArray::wire_bytes() const {
    const int64_t bytes = source.type->size();
    return !transform || bytes == 0
               ? bytes
               : checked_mul(bytes / size_of(own_kind(source)), size_of(wire()), "an entry's size");
}

void CallArray::validate() const {
    const int64_t from = source.type->size(), to = target.type->size();
    if (transform ? (from == 0) != (to == 0) : from != to)
        fail(SHEAF_ERR_ARGUMENT, source.names->type, " has ", from, " bytes, and ",
             target.names->type, " has ", to);
    if (from == 0)
        return;
    if (transform) {
        const int64_t reals = from / size_of(own_kind(source)),
                      room = to / size_of(own_kind(target));
        if (reals != room)
            fail(SHEAF_ERR_ARGUMENT, source.names->type, " has ", reals, " reals, and ",
                 target.names->type, " has ", room);
        if (!transform.only_converts() && reals % transform.period != 0)
            fail(SHEAF_ERR_ARGUMENT, "transform->period is ", transform.period,
                 ", and must divide the ", reals, " reals of an entry");
    }
    Move move{source.entries(1), target.entries(1), 0, true, op};
    move.src.buffer = move.dst.buffer = this; // any address stands in
    move.transform = transform;
    sheaf::check(move);
}

int64_t CallArrays::entry_bytes() const {
    int64_t bytes = 0;
    for_each([&](const CallArray &array) {
        bytes = checked_add(bytes, array.wire_bytes(), "an entry's size");
    });
    return bytes;
}

ArrayKey ArrayKey::of(const CallArray &array, const EntriesByPeer &sources,
                      const EntriesByPeer &targets, PointerQuery *query) {
    const GivenTransform &transform = array.transform;
    return {entry_key(array.source, sources, query),
            entry_key(array.target, targets, query),
            factors_key(transform.scale, transform.period, "scale", query),
            factors_key(transform.shift, transform.period, "shift", query),
            transform.period,
            array.op,
            transform.wire,
            array.unordered};
}

// Access to another GPU's memory is granted for each allocation.
bool ArrayKey::relocatable(const Device *device) const {
    const auto alike_everywhere = [&](const std::optional<MemoryType> &memory) {
        return memory && (device == nullptr || memory->kind != SHEAF_MEMORY_DEVICE ||
                          memory->device == device);
    };
    return alike_everywhere(source.memory) && alike_everywhere(target.memory) &&
           alike_everywhere(scale.memory) && alike_everywhere(shift.memory);
}

} // namespace sheaf::mpi
