#include "mpi/transport/failure_state.hpp"

namespace sheaf::mpi {

std::shared_ptr<FlagSlot> FailureState::new_flags(Device *device) {
    auto flags = std::make_shared<FlagSlot>(device);
    const std::scoped_lock lock(mutex_);
    std::erase_if(flags_, [](const auto &old) { return old.expired(); });
    flags_.push_back(flags);
    return flags;
}

void FailureState::on_failure(const std::shared_ptr<std::function<void()>> &release) {
    const std::scoped_lock lock(mutex_);
    releases_.push_back(release);
}

void FailureState::set(const Failure &failure) noexcept {
    cause_->set(failure);
    cancel();
}

// A stream that is released must already find that it has failed.
void FailureState::cancel() noexcept {
    const std::scoped_lock lock(mutex_);
    if (failed_.exchange(true))
        return;
    for (uint8_t Flags::*const member : {&Flags::failed, &Flags::released})
        for (const auto &entry : flags_)
            if (const auto flags = entry.lock())
                write_flag(flags->operator->()->*member, 1);
    for (const auto &entry : releases_)
        if (const auto release = entry.lock())
            (*release)();
}

void FailureState::throw_if_failed() const {
    if (!failed_)
        return;
    if (const std::optional<Failure> cause = cause_->get())
        fail(cause->status(), cause->what());
    fail(SHEAF_ERR_MPI, "MPI_Finalize has been called");
}

} // namespace sheaf::mpi
