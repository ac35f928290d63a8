#include "mpi/stream_watch.hpp"

#include "mpi/progress.hpp"

namespace sheaf::mpi {

StreamWatch::StreamWatch(const Links &links, const FlagSlot &flags, bool calls_mpi)
    : links_(links), flags_(flags), calls_mpi_(calls_mpi) {
    progress_thread::add(*this);
}

StreamWatch::~StreamWatch() {
    progress_thread::remove(*this);
}

BackgroundTask::Pace StreamWatch::tend() noexcept try {
    if (links_.shared().failure.failed())
        return Pace::asleep;
    // First, since a graph's last step may still be under way when the graph is gone.
    const bool in_graph = calls_mpi_ && links_.shared().order.waits.in_graph();
    Link::Activity activity = Link::Activity::none;
    for (const auto &[peer, link] : links_.by_peer())
        activity = std::max(activity, link->tend());
    const bool timed = timeout_setting().count() > 0;
    if (timed) {
        check_timeout(flags_->awaiting_flags.first, flags_since_);
        check_timeout(flags_->awaiting_nccl.first, nccl_since_);
    }
    if (activity == Link::Activity::under_way)
        return Pace::busy;
    if (activity == Link::Activity::expected || in_graph)
        return Pace::expecting;
    return timed ? Pace::watching : Pace::asleep;
} catch (...) {
    const auto [status, cause] = failure_in_flight();
    links_.shared().failure.set(Failure(status, cause));
    return Pace::asleep;
}

// The stream writes 1 before each wait, and 0 after it. So a 2 that is still there marks one wait.
void StreamWatch::check_timeout(uint8_t &awaiting, std::chrono::steady_clock::time_point &since) {
    const auto now = std::chrono::steady_clock::now();
    if (uint8_t found = read_flag(awaiting); found == 1) {
        std::atomic_ref(awaiting).compare_exchange_strong(found, 2);
        since = now;
    } else if (found == 2 && now - since > timeout_setting()) {
        if (const std::string awaited = links_.awaited(); !awaited.empty())
            time_out(awaited);
    }
}

void StreamWatch::drain() noexcept {
    try {
        if (calls_mpi_)
            links_.wait_for_steps(false);
    } catch (...) { // NOLINT(bugprone-empty-catch): the device has failed, or a wait timed out
    }
}

// A later replay would wait for ever.
void StreamWatch::stopped() noexcept {
    if (calls_mpi_)
        links_.shared().failure.cancel();
}

} // namespace sheaf::mpi
