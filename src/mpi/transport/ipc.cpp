// Two GPU ranks of one node: kernels pack into the peer's memory, and then the stream raises a flag
// of the peer's. So the peer needs nothing more of this rank's host.
#include "mpi/transport/link.hpp"

#include <algorithm>
#include <utility>

namespace sheaf::mpi {
namespace {

class IpcLink final : public DirectLink {
public:
    using DirectLink::DirectLink;

    void signal(StreamWork &work) override {
        host_owes_signal_ = !setup_.stream_signals;
        if (host_owes_signal_)
            return;
        Signal &added = work.signals.emplace_back(advancing());
        added.raise = direct_.theirs->on_device().arrived.data();
        added.lower = direct_.mine->on_device().arrived.data();
        added.publishes = setup_.out.bytes > 0;
        count_step();
    }

    // A launch would cost a switch of context where ranks share a GPU.
    void signal_from_host() override {
        write_flag((*direct_.mine)->arrived[(turn_ + flag_turns - 1) % flag_turns], 0);
        write_flag((*direct_.theirs)->arrived[turn_], 1);
        count_step();
        device_lags_ = setup_.stream_signals;
        host_owes_signal_ = false;
    }

    // Until this rank's own signal has run, the flag of the last step is still raised.
    bool advance(int64_t packed, bool unpacked) override {
        if (host_owes_signal_ && packed == all_packed && unpacked)
            signal_from_host();
        return packed == all_packed && !host_owes_signal_ && raised();
    }

    void await(StreamWork &work) override {
        work.waits.push_back({direct_.mine->on_device().arrived.data(), 1});
        if (std::exchange(device_lags_, false))
            work.signals.push_back(advancing());
    }

    [[nodiscard]] std::string awaited() const override {
        return raised() ? "" : data_or_start(setup_);
    }

private:
    [[nodiscard]] Signal advancing() const {
        return {.turn = direct_.turn.get(), .phase = direct_.buffers->phase_word()};
    }

    void count_step() {
        turn_ = (turn_ + 1) % flag_turns;
        direct_.buffers->host_phase ^= 1;
    }

    [[nodiscard]] bool raised() const {
        return std::ranges::any_of((*direct_.mine)->arrived,
                                   [](uint8_t &flag) { return read_flag(flag) != 0; });
    }

    size_t turn_ = 0;          // as the host counts it
    bool device_lags_ = false; // its words have missed this step's signal
    bool host_owes_signal_ = false;
};

} // namespace

std::unique_ptr<DirectLink> ipc_link(const LinkSetup &setup, DirectSetup direct) {
    return std::make_unique<IpcLink>(setup, std::move(direct));
}

} // namespace sheaf::mpi
