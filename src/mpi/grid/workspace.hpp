// A grid's panels and links, which stay from call to call.
#pragma once

#include "mpi/grid/panel_exchange.hpp"

namespace sheaf::mpi {

// The memory that a workspace takes for these needs, by whichever transport.
int64_t bytes_for(const Needs &needs);

class Workspace {
public:
    explicit Workspace(const Group &group) : group_(group) {}
    Workspace(const Workspace &) = delete;
    Workspace &operator=(const Workspace &) = delete;
    ~Workspace();

    // Collective. It keeps the room of earlier calls, as long as that fits the cap on all ranks.
    // True if it had to be made anew.
    bool fit(const Needs &needs, Device *device, int64_t cap);

    // Collective.
    void release();

    // The last call may have had another queue.
    void wait_for_last_use(const Executor &executor);

    // A call's work lies between these two.
    void enter() { in_use_ = true; }
    void leave(const Executor &executor);

    [[nodiscard]] PanelExchange &panel_exchange() const { return *panel_exchange_; }
    [[nodiscard]] std::byte *panels() const { return panels_->data(); }
    [[nodiscard]] int64_t bytes() const { return bytes_for(held_); }

private:
    void drain() noexcept;

    const Group &group_;
    Needs held_;
    Device *device_ = nullptr;
    bool any_gpu_ = false; // on any rank
    bool in_use_ = false;
    std::unique_ptr<PanelExchange> panel_exchange_;
    std::unique_ptr<MessageBuffer> panels_;
    std::unique_ptr<Event> last_use_;
};

} // namespace sheaf::mpi
