// What the progress thread does for one channel: it makes the MPI calls of the staged links, and
// releases a stream that waits for longer than SHEAF_TIMEOUT.
#pragma once

#include "mpi/progress_thread.hpp"
#include "mpi/transport/links.hpp"

namespace sheaf::mpi {

class StreamWatch final : public BackgroundTask {
public:
    // `flags` are those on which the stream says that it waits.
    StreamWatch(const Links &links, const FlagSlot &flags, bool calls_mpi);
    ~StreamWatch() override;

    [[nodiscard]] bool calls_mpi() const { return calls_mpi_; }

private:
    Pace tend() noexcept override;
    void drain() noexcept override;
    void stopped() noexcept override;
    void check_timeout(uint8_t &awaiting, std::chrono::steady_clock::time_point &since);

    const Links &links_;
    const FlagSlot &flags_;
    bool calls_mpi_;
    std::chrono::steady_clock::time_point flags_since_, nccl_since_;
};

} // namespace sheaf::mpi
