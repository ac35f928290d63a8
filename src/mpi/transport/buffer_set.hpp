// The message buffers of one exchange, or of several that never run together and so share them.
// Each buffer lasts as long as a link holds it.
#pragma once

#include "mpi/transport/direct_buffers.hpp"

#include <set>

namespace sheaf::mpi {

class BufferSet {
public:
    // Names one exchange, which never gets the same buffer twice.
    int64_t new_user() { return users_++; }

    // The smallest that fits, or a new one.
    std::shared_ptr<MessageBuffer> take(int64_t user, Pool::Use use, int64_t bytes, Device *device);

    std::shared_ptr<MessageBuffer> take_unshared(Pool::Use use, int64_t bytes, Device *device);

    // `process` is the peer's, which communicators number differently. Null if none fit.
    [[nodiscard]] std::shared_ptr<DirectBuffers> find(uint64_t process, int64_t out,
                                                      int64_t in) const;
    void add(uint64_t process, const std::shared_ptr<DirectBuffers> &buffers);

    [[nodiscard]] int64_t bytes(bool on_gpu) const;

private:
    struct Local {
        std::optional<Pool::Use> use; // none if it is not shared
        std::weak_ptr<MessageBuffer> buffer;
        std::set<int64_t> users;
    };

    int64_t users_ = 0;
    std::vector<Local> local_;
    std::multimap<uint64_t, std::weak_ptr<DirectBuffers>> direct_;
};

} // namespace sheaf::mpi
