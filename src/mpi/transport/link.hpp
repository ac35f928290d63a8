// Carries packed bytes each way between this rank and one peer, at every step.
#pragma once

#include "mpi/runtime.hpp"
#include "mpi/transport/buffer_set.hpp"
#include "mpi/transport/failure_state.hpp"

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
    int peer, tag;
    Device *device;
    int64_t piece_bytes;
    PackedLayout out, in;
    bool stream_signals; // if not, the host signals once the pack is over, and no launch can fail
    // These outlive the link.
    BufferSet *buffers;
    int64_t user;
    FailureState *failure;

    [[nodiscard]] std::shared_ptr<MessageBuffer> buffer(Pool::Use use, int64_t bytes) const {
        return buffers->take(user, use, bytes, device);
    }
    // For MPI to read or write. A link that only sends may do so after its step, so it shares none.
    [[nodiscard]] std::shared_ptr<MessageBuffer> pinned_buffer(int64_t bytes) const {
        return device != nullptr && in.bytes == 0
                   ? buffers->take_unshared(Pool::Use::pinned, bytes, device)
                   : buffer(Pool::Use::pinned, bytes);
    }
};

// What the links give a stream after a pack, or before an unpack. It is gathered, so that all
// links' signals take one launch.
struct StreamWork {
    Stream &stream;
    Cancellation cancellation;
    bool enqueued; // if not, the host has done the waiting
    bool captured;
    std::vector<Signal> signals{};
    std::vector<FlagWait> waits{};

    void flush() {
        if (enqueued && !waits.empty())
            stream.wait_for_flags(waits);
        if (!signals.empty())
            stream.signal(signals, cancellation);
        waits.clear();
        signals.clear();
    }
};

// For Link::advance: the pack is over, and so is the signal after it.
constexpr int64_t all_packed = INT64_MAX;

class Link : public Interface {
public:
    [[nodiscard]] virtual sheaf_transport transport() const = 0;
    [[nodiscard]] virtual std::byte *send_buffer(size_t phase) const = 0;
    [[nodiscard]] virtual std::byte *receive_buffer(size_t phase) const = 0;
    // Of its message buffers that a backend knows.
    [[nodiscard]] virtual std::vector<Allocation> allocations() const { return {}; }
    // Null unless the two phases have different message buffers.
    [[nodiscard]] virtual DirectBuffers *direct_buffers() const { return nullptr; }

    // Between steps: from now on only so much of each buffer is in use. Neither may vary. With the
    // progress thread, a link that is ever shortened is so before its first step.
    virtual void shorten(int64_t /*out*/, int64_t /*in*/) {}

    virtual void begin_step() {}

    // Whether await() comes before the next step's pack, and not before this step's unpack.
    [[nodiscard]] virtual bool awaits_before_pack() const { return false; }

    // After the pack, one of these two tells the peer. The host may only if all of this rank's
    // earlier work is over, and the link does not need a stream.
    virtual void signal(StreamWork & /*work*/) {}
    virtual void signal_from_host() {}
    [[nodiscard]] virtual bool needs_stream() const { return false; }

    // Lets the link's own copies wait for the pack on the GPU, without a trip through the host.
    virtual void wait_for_pack(Event & /*packing*/) {}

    // Only in a blocking step. The first `packed` bytes of the send buffer are ready. `unpacked`:
    // all earlier steps are. True once the receive buffer is full, or will be after await() and
    // filling(), and the next step's send buffer may be written.
    virtual bool advance(int64_t packed, bool unpacked) = 0;

    // Whether the peer can finish with no more calls of advance().
    [[nodiscard]] virtual bool posted() const { return true; }

    // What the unpack must follow: waits and copies, and the link's last work on a stream of its
    // own.
    virtual void await(StreamWork & /*work*/) {}
    [[nodiscard]] virtual Event *filling() const { return nullptr; }

    // How much of the receive buffer the processor may read. Safe while another thread advances.
    [[nodiscard]] virtual int64_t arrived() const { return 0; }

    // What the step still lacks, for an error message. Empty if nothing. It calls no device.
    [[nodiscard]] virtual std::string awaited() const { return {}; }

    // For the staged transport on a GPU, between steps. The first gives it pinned memory for all
    // its bytes, so that it can post them at once. The second leaves its MPI calls to tend().
    virtual void stage_whole() {}
    virtual void use_progress_thread() {}
    enum class Activity : uint8_t { none, expected, under_way };
    virtual Activity tend() { return Activity::none; }
    // Whether that still has work of a step that the stream has begun.
    [[nodiscard]] virtual bool sending() const { return false; }

protected:
    static std::string data_or_start(const LinkSetup &setup) {
        return setup.in.bytes > 0 ? concat("the data from peer ", setup.peer)
                                  : concat("peer ", setup.peer, " to start its step");
    }
};

// What the two ends of a direct link have opened of each other.
struct DirectSetup {
    std::shared_ptr<DirectBuffers> buffers;
    std::shared_ptr<FlagSlot> mine, theirs;
    PhaseWord turn;
};

// Packs straight into the peer's receive buffer. A step ends only once the peer has begun it, and
// so has unpacked the one before: with a receive buffer for each phase, no start ever waits.
class DirectLink : public Link {
public:
    DirectLink(LinkSetup setup, DirectSetup direct)
        : setup_(std::move(setup)), direct_(std::move(direct)) {}

    [[nodiscard]] sheaf_transport transport() const final { return SHEAF_TRANSPORT_IPC; }
    [[nodiscard]] std::byte *send_buffer(size_t phase) const final {
        return direct_.buffers->send_buffer(phase);
    }
    [[nodiscard]] std::byte *receive_buffer(size_t phase) const final {
        return direct_.buffers->receive_buffer(phase);
    }
    [[nodiscard]] std::vector<Allocation> allocations() const final {
        return direct_.buffers->allocations();
    }
    [[nodiscard]] DirectBuffers *direct_buffers() const final { return direct_.buffers.get(); }

    [[nodiscard]] bool shares_buffers() const { return direct_.buffers.use_count() > 1; }

protected:
    LinkSetup setup_;
    DirectSetup direct_;
};

class NcclSession;

std::unique_ptr<Link> self_link(const LinkSetup &setup);
std::unique_ptr<DirectLink> ipc_link(const LinkSetup &setup, DirectSetup direct);
std::unique_ptr<DirectLink> shm_link(const LinkSetup &setup, DirectSetup direct);
// Hands the bytes to MPI: `transport` is SHEAF_TRANSPORT_CUDA_AWARE or _STAGED.
std::unique_ptr<Link> mpi_link(const LinkSetup &setup, sheaf_transport transport);
std::unique_ptr<Link> nccl_link(const LinkSetup &setup, NcclSession &session);

} // namespace sheaf::mpi
