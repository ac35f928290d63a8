#include "mpi/grid/workspace.hpp"

#include <bit>

namespace sheaf::mpi {
namespace {

// As the pool rounds a shared block anyway. The slack also serves calls of slowly changing sizes.
int64_t rounded(int64_t bytes) {
    constexpr int64_t largest_power = 64 << 20, page = 2 << 20;
    if (bytes > largest_power)
        return checked_mul(divide_up(bytes, page), page, "a panel");
    return bytes > 0 ? static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(bytes))) : 0;
}

Needs grown(Needs held, const Needs &needs) {
    const auto grow = [](int64_t &bytes, int64_t least) {
        bytes = std::max(bytes, rounded(least));
    };
    grow(held.panel_bytes, needs.panel_bytes);
    for (const auto &[peer, room] : needs.rooms) {
        grow(held.rooms[peer].out, room.out);
        grow(held.rooms[peer].in, room.in);
    }
    return held;
}

} // namespace

// A direct link has two receive buffers, and the others a receive buffer and a send buffer.
int64_t bytes_for(const Needs &needs) {
    Int128 bytes = rounded(needs.panel_bytes);
    for (const auto &[peer, room] : needs.rooms)
        bytes += Int128{rounded(room.in)} + rounded(std::max(room.in, room.out));
    return narrow(bytes, "the workspace");
}

Workspace::~Workspace() {
    drain();
    if (!in_use_)
        return;
    abandon(std::move(panels_));
    if (panel_exchange_)
        panel_exchange_->abandon_buffers();
}

void Workspace::drain() noexcept {
    try {
        if (const auto event = std::move(last_use_))
            event->wait();
    } catch (const Failure &) { // the device was reset, or has failed
        in_use_ = true;
    }
}

bool Workspace::fit(const Needs &needs, Device *device, int64_t cap) {
    if (needs == Needs{})
        device = device_;
    Needs wanted = grown(held_, needs);
    const bool moved = device != device_ && held_ != Needs{};
    std::array<int64_t, 3> votes{!panel_exchange_ || moved || wanted != held_,
                                 moved || bytes_for(wanted) > cap, device != nullptr};
    group_.take_largest(votes);
    const auto [changes, afresh, any_gpu] = votes;
    if (changes == 0)
        return false;
    if (afresh != 0)
        wanted = grown({}, needs);

    release();
    any_gpu_ = any_gpu != 0;
    panel_exchange_ = std::make_unique<PanelExchange>(group_);
    try {
        panel_exchange_->connect(device, wanted.rooms);
        group_.agree_on_error([&] {
            panels_ =
                std::make_unique<MessageBuffer>(Pool::Use::device, wanted.panel_bytes, device);
        });
    } catch (const Failure &failure) {
        release();
        fail(failure.status(), failure.what(),
             failure.status() == SHEAF_ERR_NO_MEMORY ? "; lower SHEAF_GRID_WORKSPACE" : "");
    }
    held_ = std::move(wanted);
    device_ = device;
    return true;
}

// Host memory outlives its owner's mapping, so only a GPU's message buffers make the ranks wait.
void Workspace::release() {
    drain();
    if (panel_exchange_ && any_gpu_)
        panel_exchange_->disconnect();
    if (!in_use_) {
        panel_exchange_.reset();
        panels_.reset();
        held_ = {};
    }
}

void Workspace::wait_for_last_use(const Executor &executor) {
    if (last_use_ && executor.device() == device_ && !last_use_->done())
        executor.stream()->wait_event(*last_use_);
}

void Workspace::leave(const Executor &executor) {
    if (executor.stream() != nullptr && executor.device() == device_)
        last_use_ = executor.stream()->record();
    in_use_ = false;
}

} // namespace sheaf::mpi
