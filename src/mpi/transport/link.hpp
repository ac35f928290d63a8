// Carries packed bytes each way between this rank and one peer, at every step.
#pragma once

#include "mpi/runtime.hpp"
#include "mpi/transport/message_buffer.hpp"

#include <vector>

namespace sheaf::mpi {

// The packed bytes hold a 64-bit count for each varying message, the fixed messages, and then room
// for each varying one.
struct PackedLayout {
    struct Varying {
        int64_t begin, capacity, item_bytes;
    };

    int64_t fixed_bytes = 0; // the counts included
    int64_t bytes = 0;
    std::vector<Varying> varying;
};

// What a link is made from. Both ends have the same piece size.
struct LinkSetup {
    MPI_Comm comm;
    int peer;
    Device *device;
    int64_t piece_bytes;
    PackedLayout out, in;
};

// Steps alternate between two phases, for which a link may have separate message buffers.
constexpr size_t phases = 2;

class Link : public Interface {
public:
    [[nodiscard]] virtual sheaf_transport transport() const = 0;
    [[nodiscard]] virtual std::byte *send_buffer(size_t phase) const = 0;
    [[nodiscard]] virtual std::byte *receive_buffer(size_t phase) const = 0;
    // Of its message buffers that a backend knows.
    [[nodiscard]] virtual std::vector<Allocation> allocations() const { return {}; }

    // Between steps: from now on only so much of each buffer is in use. Neither may vary.
    virtual void shorten(int64_t /*out*/, int64_t /*in*/) {}

    virtual void begin_step() = 0;

    // Lets the link's own copies wait for the pack on the GPU, without a trip through the host.
    virtual void wait_for_pack(Event & /*packing*/) {}

    // The first `packed` bytes of the send buffer are ready. `unpacked`: all earlier steps are.
    // True once the receive buffer is full, or will be after filling(), and the next step's send
    // buffer may be written.
    virtual bool advance(int64_t packed, bool unpacked) = 0;

    // The link's last copy into the receive buffer, which the unpack must follow, if it makes any.
    [[nodiscard]] virtual Event *filling() const { return nullptr; }

    // How much of the receive buffer the processor may read. Safe while another thread advances.
    [[nodiscard]] virtual int64_t arrived() const = 0;

    // Lets go of the peer's memory, which must happen before the peer frees it.
    virtual void detach() {}
};

// What one end tells the other, so that it can open this end's receive buffer.
struct Handshake {
    int64_t bytes = -1; // negative if there is no receive buffer to open
    uint64_t nonce = 0; // proves that what was opened is that receive buffer
    IpcHandle ipc_handle{};
    int process = 0, descriptor = 0;
};

// Packs straight into the peer's receive buffer. A step ends only once the peer has begun it, and
// so has unpacked the one before: with a receive buffer for each phase, no start ever waits.
class DirectLink : public Link {
public:
    [[nodiscard]] sheaf_transport transport() const final { return SHEAF_TRANSPORT_IPC; }

    virtual Handshake begin_handshake(uint64_t nonce) = 0;
    virtual void accept(const Handshake &handshake) = 0;
    // The peer has accepted.
    virtual void seal() {}

protected:
    // From one phase's receive buffer to the other's.
    static int64_t pitch(const PackedLayout &layout) { return (layout.bytes + 255) / 256 * 256; }
};

std::unique_ptr<Link> self_link(const LinkSetup &setup);
std::unique_ptr<DirectLink> ipc_link(const LinkSetup &setup);
std::unique_ptr<DirectLink> shm_link(const LinkSetup &setup);
// Hands the bytes to MPI: `transport` is SHEAF_TRANSPORT_CUDA_AWARE or _STAGED.
std::unique_ptr<Link> mpi_link(const LinkSetup &setup, sheaf_transport transport);

// Zeroes the counts of the send buffer at `offset`, of which a 32-bit list writes only the low
// half.
inline void clear_counts(MessageBuffer &buffer, int64_t offset, const PackedLayout &layout) {
    buffer.write(offset, std::vector<std::byte>(layout.varying.size() * sizeof(int64_t)));
}

} // namespace sheaf::mpi
