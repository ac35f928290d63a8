// Chooses the transport to each peer, with that peer, and holds the links.
#pragma once

#include "mpi/group.hpp"
#include "mpi/transport/link.hpp"
#include "support/settings.hpp"

namespace sheaf::mpi {

// What a rank can and will do. Two ranks that know each other's come to the same choice.
struct RankCapabilities {
    uint64_t node = 0;
    int64_t piece_bytes = 0;
    bool on_gpu = false;
    TransportChoice choice = TransportChoice::automatic;
    bool aware = false; // or on the host

    static RankCapabilities of_this_rank(const Device *device);
};

struct Peer {
    RankCapabilities capabilities;
    PackedLayout out, in;
};

class Links {
public:
    // Collective. After a failure, too, it must be disconnected.
    void connect(const Group &group, Device *device, const RankCapabilities &mine,
                 const std::map<int, Peer> &peers);

    // Collective, when no rank's queued work uses a message buffer.
    void disconnect(const Group &group);

    [[nodiscard]] const std::map<int, std::unique_ptr<Link>> &by_peer() const { return links_; }

    // A CUDA-aware MPI calls CUDA on this thread for these links, in any of its calls. So keep this
    // while they travel: it gives MPI the context, and spares other threads' captures.
    [[nodiscard]] std::unique_ptr<Interface> visit_device() const;

private:
    Device *cuda_aware_device_ = nullptr; // if MPI is handed its memory
    std::map<int, std::unique_ptr<Link>> links_;
    std::vector<std::unique_ptr<Link>> refused_; // a peer may not have let go of them yet
};

} // namespace sheaf::mpi
