// Whether a step has failed, and what must then be let go so that no stream waits for ever. No
// method but the first calls the device, so the progress thread may use them.
#pragma once

#include "engine/queue.hpp"
#include "mpi/transport/flag_slot.hpp"

#include <functional>

namespace sheaf::mpi {

class FailureState {
public:
    // Flags whose `failed` is set at a failure. Then the waits on all of them are released.
    std::shared_ptr<FlagSlot> new_flags(Device *device);

    // Calls `release` at a failure, unless the caller has dropped it.
    void on_failure(const std::shared_ptr<std::function<void()>> &release);

    void set(const Failure &failure) noexcept;
    // The same, with nothing for a queue to report.
    void cancel() noexcept;

    [[nodiscard]] bool failed() const { return failed_; }
    void throw_if_failed() const;
    [[nodiscard]] std::shared_ptr<const DeferredFailure> for_queues() const { return cause_; }

private:
    std::mutex mutex_;
    std::vector<std::weak_ptr<FlagSlot>> flags_;
    std::vector<std::weak_ptr<std::function<void()>>> releases_;
    std::shared_ptr<DeferredFailure> cause_ = std::make_shared<DeferredFailure>();
    std::atomic<bool> failed_ = false;
};

} // namespace sheaf::mpi
