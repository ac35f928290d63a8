#include "mpi/message.hpp"

#include "mpi/runtime.hpp"
#include "support/checked.hpp"

namespace sheaf::mpi {
namespace {

constexpr SideNames message_names{"buffer", "count", "type", "offset"};

} // namespace

Operand plain(const void *buffer, int64_t bytes) {
    return {buffer, bytes, nullptr, 0, {}, &message_names};
}

Operand Message::operand() const {
    return {buffer, count, type ? &*type : nullptr, 0, indices, &message_names};
}

Kind Message::own_kind() const {
    return type && type->size() > 0 && !type->signature.mixed()
               ? real_part(type->signature.only_kind())
               : Kind::none;
}

Kind Message::wire() const {
    return transform.wire != Kind::none ? real_part(transform.wire) : own_kind();
}

bool Message::changes_values() const {
    return !transform.only_converts() || (type && wire() != own_kind());
}

int64_t Message::on_wire(int64_t own_bytes) const {
    if (!transform || !type || own_bytes == 0)
        return own_bytes;
    return checked_mul(own_bytes / size_of(real_part(floating_kind(*type, "type"))),
                       size_of(wire()), "a message's size");
}

Move Message::packing_into(const void *packed) const {
    Move move{operand(), plain(packed, bytes()), 0, true, SHEAF_REPLACE};
    move.transform = transform;
    return move;
}

Move Message::unpacking_from(const void *packed) const {
    Move move{plain(packed, bytes()), operand(), 0, true, op};
    move.transform = transform;
    move.unordered = unordered;
    return move;
}

void Message::validate() const {
    sheaf::check(unpacking_from(this)); // any address stands in for the packed side
}

void Message::check_peer(int ranks) const {
    if (peer != MPI_PROC_NULL && (peer < 0 || peer >= ranks))
        fail(SHEAF_ERR_ARGUMENT, "peer is ", peer, ", and the ranks are 0 to ", ranks - 1);
}

void DeviceFinder::add(const Message &message) {
    if (device_ != nullptr && message.bytes() > 0 &&
        router_.lies_on(side_of(message.operand()), *device_))
        return;
    const Transfer packing = sheaf::check(message.packing_into(&message));
    // With a queue, pinned memory is a kernel's work too, so that a start need not wait.
    const auto for_kernel = [&](const RoutedTransfer &routed) {
        return routed.src.on_gpu() || (queue_ != nullptr && routed.src.kind == SHEAF_MEMORY_PINNED);
    };
    if (packing.bytes == 0) {
        const void *count = message.received != nullptr ? message.received : message.indices.count;
        if (count != nullptr)
            if (const RoutedTransfer routed = router_.parts_of(Side::dense(count, 1), 1)[0];
                for_kernel(routed))
                of_counts_ = routed.device;
        return;
    }
    has_bytes_ = true;
    for (const RoutedTransfer &routed : router_.parts_of(packing.src, packing.bytes)) {
        if (!for_kernel(routed))
            continue;
        if (device_ != nullptr && device_ != routed.device)
            fail(SHEAF_ERR_ARGUMENT, "the buffers are on GPUs ", device_->number(), " and ",
                 routed.device->number(), ", and must be on one");
        device_ = routed.device;
    }
}

} // namespace sheaf::mpi
