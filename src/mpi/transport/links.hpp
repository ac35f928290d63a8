// Chooses the transport to each peer, with that peer, and holds the links.
#pragma once

#include "mpi/step_order.hpp"
#include "mpi/transport/nccl.hpp"
#include "support/settings.hpp"

namespace sheaf::mpi {

// What a rank can and will do. Two ranks that know each other's come to the same choice.
struct RankCapabilities {
    uint64_t node = 0;
    uint64_t process = 0;
    int64_t piece_bytes = 0;
    bool on_gpu = false;
    TransportChoice choice = TransportChoice::automatic;
    bool aware = false;          // or on the host
    bool for_streams = false;    // its links must be able to run without the host
    bool shares_buffers = false; // with an earlier exchange
    bool stream_signals = false; // as in LinkSetup

    static RankCapabilities of_this_rank(const Device *device);
};

struct Peer {
    RankCapabilities capabilities;
    PackedLayout out, in;
};

// What channels have in common if they share their message buffers. They fail together, since a
// step that fails leaves those buffers in no known state.
struct SharedState {
    BufferSet buffers;
    StepOrder order;
    FailureState failure;
    PhaseWord cancelled; // as in a Selector. Null on the host, and while no link has a peer
};

class Links {
public:
    explicit Links(std::shared_ptr<SharedState> shared) : shared_(std::move(shared)) {}

    // Collective. After a failure, too, it must be disconnected.
    void connect(const Group &group, int tag, Device *device, const RankCapabilities &mine,
                 const std::map<int, Peer> &peers);

    // Between steps, with the partner of `pair`: replaces their link by one of the same transport
    // for other packed bytes, and calls `prepare` on that. After a failure the old one stays.
    // Otherwise all selectors are new.
    void reconnect(const Group &pair, Device *device, const RankCapabilities &mine,
                   const Peer &peer, const std::function<void(Link &)> &prepare);

    // Collective, when no rank's queued work uses a message buffer.
    void disconnect(const Group &group);

    [[nodiscard]] const std::map<int, std::unique_ptr<Link>> &by_peer() const { return links_; }
    [[nodiscard]] SharedState &shared() const { return *shared_; }
    [[nodiscard]] NcclSession *nccl() const { return nccl_.get(); }

    // Flags for the channel itself, which last as long as the links' own.
    const FlagSlot &add_flags(Device *device) {
        return *(flags_ = shared_->failure.new_flags(device));
    }

    // Whether data travels to or from another rank, or does so over this transport.
    [[nodiscard]] bool has_peers() const { return !remote_.empty(); }
    [[nodiscard]] std::optional<int> peer_over(sheaf_transport transport) const;

    // For the moves between a link's send_buffer(0) or receive_buffer(1) and the caller's buffers.
    // `link` is null for those that use no message buffer. Null if they need no selector.
    [[nodiscard]] const Selector *selector(const Link *link, bool sending) const;

    // What these links, or all, still lack in this step. Empty if nothing.
    [[nodiscard]] static std::string awaited(std::span<Link *const> links);
    [[nodiscard]] std::string awaited() const { return awaited(remote_); }

    // Waits for the streams, and then for the progress thread, to be through with all steps so far.
    // With `advancing`, other operations go on meanwhile.
    void wait_for_steps(bool advancing) const;

    // A CUDA-aware MPI calls CUDA on this thread for these links, in any of its calls. So keep this
    // while they travel: it gives MPI the context, and spares other threads' captures.
    [[nodiscard]] std::unique_ptr<Interface> visit_device() const;

private:
    [[nodiscard]] LinkSetup setup_for(const Group &group, int rank, Device *device,
                                      const RankCapabilities &mine, const Peer &peer) const;
    void make_selectors();

    std::shared_ptr<SharedState> shared_;
    int tag_ = piece_tag;
    int64_t user_ = 0;                    // of the shared buffers
    Device *cuda_aware_device_ = nullptr; // if MPI is handed its memory
    std::unique_ptr<NcclSession> nccl_;
    std::map<int, std::unique_ptr<Link>> links_;
    std::vector<Link *> remote_;
    std::vector<DirectLink *> direct_;
    std::vector<DirectSetup> refused_; // a peer may not have let go of them yet
    std::map<std::pair<const Link *, bool>, Selector> selectors_;
    Selector only_cancelled_;
    std::shared_ptr<FlagSlot> flags_;
};

} // namespace sheaf::mpi
