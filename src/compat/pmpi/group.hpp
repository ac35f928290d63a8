// Whom a collective joins, and so which of its arguments count on this rank.
#pragma once

#include <mpi.h>

#include <vector>

namespace sheaf::pmpi {

// The ranks that have a share of a buffer.
struct Peers {
    int count = 1;
    std::vector<int> ranks{}; // of neighbours, which may be MPI_PROC_NULL

    [[nodiscard]] int rank_at(int index) const {
        return ranks.empty() ? index : ranks[static_cast<size_t>(index)];
    }
};

struct Group {
    explicit Group(MPI_Comm comm);

    [[nodiscard]] bool is_root(int root) const { return root == (inter ? MPI_ROOT : rank); }
    // Whether that is a rank of an intracommunicator.
    [[nodiscard]] bool has(int root) const { return !inter && root >= 0 && root < size; }
    // Whether this rank sends to the root, or receives from it.
    [[nodiscard]] bool meets(int root) const { return root != MPI_ROOT && root != MPI_PROC_NULL; }

    bool inter = false;
    int rank = 0, size = 0;
    Peers peers; // of an intercommunicator, the other group
};

// None, without a topology.
struct Neighbours {
    explicit Neighbours(MPI_Comm comm);

    // Whether a rank is a source twice, or a destination.
    [[nodiscard]] bool repeat() const;

    Peers sources{0}, destinations{0};
};

} // namespace sheaf::pmpi
