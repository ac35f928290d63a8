#include "mpi/step_order.hpp"

#include "mpi/progress.hpp"

namespace sheaf::mpi {

std::vector<std::shared_ptr<Event>> StepOrder::after_replays() const {
    std::vector<std::shared_ptr<Event>> events;
    for (const auto &tail : captured_on_)
        if (std::shared_ptr<Event> event = tail->event())
            events.push_back(std::move(event));
    return events;
}

// It needs no timeout of its own, since the progress thread releases a stream that waits too long.
void StepOrder::wait(bool advancing) const {
    const auto wait_for = [&](Event &event) {
        for (; advancing && !event.done(); std::this_thread::yield())
            PendingOperation::advance_all();
        event.wait();
    };
    if (last_unpack)
        wait_for(*last_unpack);
    for (const auto &event : after_replays())
        wait_for(*event);
}

} // namespace sheaf::mpi
