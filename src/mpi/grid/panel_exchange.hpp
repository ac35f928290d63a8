// An exchange whose messages change at every step, within the room that it has for each peer.
#pragma once

#include "mpi/channel.hpp"
#include "mpi/grid/executor.hpp"
#include "mpi/grid/step.hpp"

namespace sheaf::mpi {

class PanelExchange {
public:
    explicit PanelExchange(const Group &group) : group_(group), channel_(group) {}

    // Both are collective. After a failure to connect, too, it must be disconnected.
    void connect(Device *device, const std::map<int, Room> &rooms);
    void disconnect() { channel_.disconnect(); }

    void abandon_buffers() noexcept { channel_.abandon_buffers(); }

    // Only ranks with a message between them wait for each other. Returns the bytes that it sends.
    int64_t start(Step step, Executor &executor);
    void finish(Executor &executor);

    // Whether a message waits for calls of MPI, which PendingOperation::advance_all makes.
    [[nodiscard]] bool needs_progress() const;

private:
    struct Active {
        Link *link;
        size_t phase;
        Room used;
    };

    std::vector<Move> lay_out(std::span<const PanelMessage> messages, bool sending);

    const Group &group_;

    Step step_;
    std::map<int, Active> active_;
    std::vector<Link *> active_links_;
    std::vector<Allocation> buffers_; // of those
    std::vector<Move> unpacks_;
    Channel channel_; // last, so that it stops advancing first
};

} // namespace sheaf::mpi
