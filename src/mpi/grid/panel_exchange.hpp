// An exchange whose messages change at every step, within the room that it has for each peer.
#pragma once

#include "mpi/grid/executor.hpp"
#include "mpi/grid/step.hpp"
#include "mpi/progress.hpp"
#include "mpi/transport/links.hpp"

namespace sheaf::mpi {

class PanelExchange : public PendingOperation {
public:
    ~PanelExchange() override;

    // Both are collective. After a failure to connect, too, it must be disconnected.
    void connect(const Group &group, Device *device, const std::map<int, Room> &rooms);
    void disconnect() { links_->disconnect(*group_); }

    // Leaks the message buffers, which queued work may still use.
    void abandon_links() noexcept {
        withdraw();
        abandon(std::move(links_));
    }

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

    bool advance() override;
    std::vector<Move> lay_out(std::span<const PanelMessage> messages, bool sending);

    const Group *group_ = nullptr;
    std::unique_ptr<Links> links_ = std::make_unique<Links>();
    std::map<int, size_t> steps_; // that each peer has taken part in

    Step step_;
    std::map<int, Active> active_;
    std::vector<Allocation> buffers_; // of the active links
    std::vector<Move> unpacks_;
    int64_t tries_ = 0;
    std::unique_ptr<Event> packing_, unpacking_; // null once known to be over
};

} // namespace sheaf::mpi
