// What direct transfers need to know of a communicator of the program's.
#pragma once

#include "compat/pmpi/direct/job.hpp"

#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace sheaf::pmpi {

class Communicator {
public:
    // A rank, and the tag with which it receives this communicator's collectives.
    struct Member {
        int job_rank, tag;
        int has_a_neighbour_twice;
    };
    struct Members {
        std::vector<Member> all;
        int own = 0;
        bool on_one_node = false;
        // MPIs pair such shares in different orders, so they are left to do it.
        bool neighbours_repeat = false;
    };

    explicit Communicator(MPI_Comm comm) : comm_(comm) {}

    // It is kept on the communicator, and ends with it.
    static std::shared_ptr<Communicator> of(MPI_Comm comm);

    // Of a message's peer. Nothing for one that is no rank, or is of another MPI_COMM_WORLD.
    std::optional<int> job_rank(int peer);

    // Null if the collectives must stay with the MPI. The first call that may wait is collective.
    const Members *members(bool may_wait);

    // Makes that call for a new communicator, which may be null, if it takes little time.
    static void prepare(MPI_Comm comm);

private:
    MPI_Comm comm_;
    std::map<int, int> job_ranks_;
    bool asked_ = false;
    std::optional<Members> members_;
};

} // namespace sheaf::pmpi
