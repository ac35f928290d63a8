// Carries one stream of packed bytes each way between this rank and one peer, at every step.
#pragma once

#include "mpi/runtime.hpp"
#include "mpi/transport/box.hpp"

#include <vector>

namespace sheaf::mpi {

// A stream holds a 64-bit count for each varying message, the fixed messages, and then room for
// each varying one.
struct StreamLayout {
    struct Varying {
        int64_t begin, capacity, item_bytes;
    };

    int64_t fixed_bytes = 0; // the counts included
    int64_t bytes = 0;
    std::vector<Varying> varying;
};

// What a link is made from. Both ends have the same piece size.
struct Ends {
    MPI_Comm comm;
    int peer;
    int home;
    int64_t piece_bytes;
    StreamLayout out, in;
};

// Steps alternate between two phases, for which a link may have separate boxes.
constexpr size_t phases = 2;

class Link : public Interface {
public:
    [[nodiscard]] virtual sheaf_transport transport() const = 0;
    [[nodiscard]] virtual std::byte *outbox(size_t phase) const = 0;
    [[nodiscard]] virtual std::byte *inbox(size_t phase) const = 0;
    // Of its boxes that CUDA knows.
    [[nodiscard]] virtual std::vector<Location> locations() const { return {}; }

    // Between steps: from now on only so much of each stream is in use. Neither may vary.
    virtual void shorten(int64_t /*out*/, int64_t /*in*/) {}

    virtual void begin_step() = 0;

    // Lets the link's own copies wait for the pack on the GPU, without a trip through the host.
    virtual void follow_pack(Event & /*packing*/) {}

    // The first `packed` bytes of the outbox are ready. `unpacked`: all earlier steps are. True
    // once the inbox is full, or will be after filling(), and the next step's outbox may be
    // written.
    virtual bool advance(int64_t packed, bool unpacked) = 0;

    // The link's last copy into the inbox, which the unpack must follow, if it makes any.
    [[nodiscard]] virtual Event *filling() const { return nullptr; }

    // How much of the inbox the processor may read. Safe while another thread advances.
    [[nodiscard]] virtual int64_t arrived() const = 0;

    // Lets go of the peer's memory, which must happen before the peer frees it.
    virtual void detach() {}
};

// What one end tells the other, so that it can open this end's inbox.
struct Invitation {
    int64_t bytes = -1; // negative if there is no inbox to open
    uint64_t nonce = 0; // proves that what was opened is that inbox
    IpcHandle ipc_handle{};
    int process = 0, descriptor = 0;
};

// Packs straight into the peer's inbox. A step ends only once the peer has begun it, and so has
// unpacked the one before: with an inbox for each phase, no start ever waits.
class DirectLink : public Link {
public:
    [[nodiscard]] sheaf_transport transport() const final { return SHEAF_TRANSPORT_IPC; }

    virtual Invitation invite(uint64_t nonce) = 0;
    virtual void accept(const Invitation &invitation) = 0;
    // The peer has accepted.
    virtual void seal() {}

protected:
    // From one phase's inbox to the other's.
    static int64_t pitch(const StreamLayout &stream) { return (stream.bytes + 255) / 256 * 256; }
};

std::unique_ptr<Link> self_link(const Ends &ends);
std::unique_ptr<DirectLink> device_link(const Ends &ends);
std::unique_ptr<DirectLink> host_link(const Ends &ends);
// Hands the bytes to MPI: `transport` is SHEAF_TRANSPORT_CUDA_AWARE or _STAGED.
std::unique_ptr<Link> carried_link(const Ends &ends, sheaf_transport transport);

// Zeroes the counts of the outbox at `offset`, of which a 32-bit list writes only the low half.
inline void clear_counts(Box &box, int64_t offset, const StreamLayout &stream) {
    box.write(offset, std::vector<std::byte>(stream.varying.size() * sizeof(int64_t)));
}

} // namespace sheaf::mpi
