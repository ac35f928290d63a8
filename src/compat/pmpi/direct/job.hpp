// What the ranks agree on when all have the interposer. They can then send directly: past the MPI,
// by IPC or in a pipeline.
#pragma once

#include "compat/pmpi/errors.hpp"

#include <array>
#include <mutex>
#include <set>

namespace sheaf::pmpi {

struct Job {
    MPI_Comm comm = MPI_COMM_NULL; // a duplicate of MPI_COMM_WORLD, which returns its errors
    int rank = 0, size = 0;
    std::set<int> on_node;
    std::array<int64_t, 2> secret{}; // random, so that no data of the program's holds it
    int64_t threshold = 0;           // SHEAF_PMPI_THRESHOLD
    uint64_t tags = 0;               // for each of the two series below

    // Guards all that this folder keeps. Its holder waits for no other rank, and no stream of the
    // program's.
    std::recursive_mutex mutex;

    // Shorter pieces would not reach the speed of the bus, and a few gain nothing.
    [[nodiscard]] int64_t piece_bytes() const { return 16 * threshold; }
    [[nodiscard]] int64_t pipeline_threshold() const { return 4 * piece_bytes(); }

    static constexpr int control_tag = 0;
    [[nodiscard]] int piece_tag(uint64_t serial) const {
        return static_cast<int>(1 + 2 * (serial % tags));
    }
    [[nodiscard]] int collective_tag(uint64_t serial) const {
        return static_cast<int>(2 + 2 * (serial % tags));
    }
};

// Null unless ranks send directly. It changes only within MPI_Init and MPI_Finalize.
extern Job *job;

// Both are collective over MPI_COMM_WORLD. `possible` is this rank's vote.
void start_job(bool possible);
void finish_job();

// For calls on the job's communicator, which reach no error handler.
void check_private(int code);

} // namespace sheaf::pmpi
