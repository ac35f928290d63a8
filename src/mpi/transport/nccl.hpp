// The NCCL communicator of one channel. NCCL has no tags, so each channel has its own. A step's
// messages form one group on a stream of its own, which runs beside the caller's kernels.
#pragma once

#include "backend/interface/waits.hpp"
#include "mpi/group.hpp"
#include "mpi/transport/link.hpp"

#include <deque>

namespace sheaf::mpi {

class NcclSession {
public:
    // It fails if this rank cannot use NCCL.
    NcclSession(Device &device, FailureState &failure);
    NcclSession(const NcclSession &) = delete;
    NcclSession &operator=(const NcclSession &) = delete;
    ~NcclSession();

    // Collective, if any rank has a session. Each link has added its message buffers.
    static void connect(NcclSession *session, const Group &group);

    [[nodiscard]] bool connected() const { return communicator_ != nullptr; }

    // Adds to the next start. Either may be empty.
    void add(int peer, std::span<std::byte> out, std::span<std::byte> in);
    // Starts what was added, after `packing`. `awaiting` is 1 while it runs. All three may be null.
    void start(Event *packing, Stream *capturing, uint32_t *awaiting);

    [[nodiscard]] Event *last_start() const { return last_start_.get(); }
    [[nodiscard]] bool done() const;

private:
    void open_connections();

    Device &device_;
    std::unique_ptr<Stream> stream_;
    std::map<int, int> ranks_; // NCCL's, by MPI's
    std::shared_ptr<NcclCommunicator> communicator_;
    std::vector<NcclCommunicator::Buffer> sends_, receives_;
    std::shared_ptr<Event> last_start_;
    std::deque<std::shared_ptr<Event>> under_way_; // the latest starts, if there is a timeout
    StreamWaits waits_;
    std::shared_ptr<std::function<void()>> release_;
};

} // namespace sheaf::mpi
