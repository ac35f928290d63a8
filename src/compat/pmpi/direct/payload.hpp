// The packed bytes of a message that is sent directly. They wait in the sender's arena, or follow
// in pieces through host memory. A descriptor tells the receiver which, and a serial number names
// them. Peers are ranks of the job.
#pragma once

#include "compat/pmpi/direct/arena.hpp"

namespace sheaf::pmpi {

// One of the lengths that a header may have, and the length of the messages that it stands for.
struct Slot {
    int index;
    int64_t bytes;
};

// What a probe sees of a payload's header. A collective's payloads have none.
struct Label {
    std::shared_ptr<const Slot> slot = nullptr;
    int tag = 0;
};

// Handles the control messages that have arrived. Only that lets pieces travel.
void poll_control();

// The first GPU that is named here becomes the one that shares and opens memory.
void note_gpu(MemoryType where);

// Whether the peer has accepted this rank's offer of IPC. The first question makes that offer.
bool reaches_by_ipc(int peer, MemoryType where);

// Only queues the pack. Null if there is no room.
std::shared_ptr<const Extents> pack_for_ipc(const View &message, GpuQueue &queue);

// These return the serial number, which is never 0. The slot is held until the peer is done.
uint64_t send_by_ipc(int peer, std::shared_ptr<const Extents> packed, Label label);
uint64_t send_in_pieces(int peer, const View &message, Label label);

// Many networks move pieces only while their sender is in MPI, so it stays for them. Unless the
// receiver is sure to come, it stays only as long as they keep leaving.
void await_pieces(uint64_t serial, bool receiver_comes);

// What the source has said of a slot: the length that it stands for, or 0 if it stands for itself.
std::optional<int64_t> meaning_of(int source, int slot, int tag);

// Whether pieces are on their way to this rank.
bool pieces_are_coming();

// A payload at its receiver.
class Arrival {
public:
    // It waits for the descriptor.
    Arrival(int source, uint64_t serial);

    [[nodiscard]] int64_t bytes() const;
    // The GPU that should unpack it into a buffer, if any.
    [[nodiscard]] int device_for(const View &buffer) const;

    // Queues the unpack of as much as fits.
    void unpack(const View &buffer, sheaf_op op, GpuQueue &queue) const;
    // Once that queue was waited for.
    void release() const;

    struct Record;

private:
    int source_;
    uint64_t serial_;
    Record *record_ = nullptr;
};

// Waits for a request on the job's communicator, and polls meanwhile.
void wait_polling(MPI_Request &request);

// Collective.
void close_payloads();

} // namespace sheaf::pmpi
