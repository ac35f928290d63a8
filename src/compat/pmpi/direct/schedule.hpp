// The shares of a collective that its ranks send to each other directly.
#pragma once

#include "compat/pmpi/direct/communicator.hpp"
#include "compat/pmpi/typed_buffer.hpp"

#include <list>

namespace sheaf::pmpi {

// All its sends are packed before any of its receives is unpacked.
struct Round {
    struct Share {
        int peer; // a rank of the collective's communicator
        TypedBuffer typed;
    };

    // Shares between the same two ranks match in order.
    std::vector<Share> sends, receives;
    // Every receive but the first combines by this, in order.
    sheaf_op op = SHEAF_REPLACE;
    // The receives may write what the sends read.
    bool in_place = false;
};

class Schedule {
public:
    explicit Schedule(MPI_Comm comm, const Communicator::Members &members)
        : comm_(comm), members_(members) {}

    [[nodiscard]] int rank() const { return members_.own; }
    [[nodiscard]] int size() const { return static_cast<int>(members_.all.size()); }
    [[nodiscard]] bool on_one_node() const { return members_.on_one_node; }
    [[nodiscard]] bool neighbours_repeat() const { return members_.neighbours_repeat; }

    // Collective. Whether some rank, or every rank, has its buffers on a GPU.
    [[nodiscard]] bool any_on_gpu(std::initializer_list<TypedBuffer> buffers) const;
    [[nodiscard]] bool all_on_gpu(std::initializer_list<TypedBuffer> buffers) const;

    Round &add_round() { return rounds_.emplace_back(); }

    // It returns MPI_ERR_TRUNCATE if a share was longer than its receive.
    [[nodiscard]] int run() const;
    // The same for a nonblocking collective, which has one round.
    [[nodiscard]] int start(MPI_Request &request);

private:
    [[nodiscard]] bool on_any_rank(bool holds) const;

    MPI_Comm comm_;
    const Communicator::Members &members_;
    std::list<Round> rounds_;
};

// Whether a share is long enough to be sent directly. Both of its ends get the same answer.
inline bool is_long(int64_t count, MPI_Datatype datatype) {
    return job != nullptr && TypedBuffer{nullptr, count, datatype}.bytes() >= job->threshold;
}

} // namespace sheaf::pmpi
