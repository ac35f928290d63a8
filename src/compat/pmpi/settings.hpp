// What the environment and the MPI ask of the interposer.
#pragma once

#include <sheaf_mpi.h>

namespace sheaf::pmpi {

#if SHEAF_MPI_ABI == 3
bool on_open_mpi(); // any MPI may lie behind the standard ABI
#else
constexpr bool on_open_mpi() {
    return SHEAF_MPI_ABI == 2;
}
#endif

// Open MPI writes all of a message that is too long past the end of a contiguous buffer. It also
// fills any buffer with the start of such a message, where MPICH may write nothing.
inline bool overruns() {
    return on_open_mpi();
}

struct Settings {
    bool stage_host;   // SHEAF_PMPI_HOST
    bool through_host; // SHEAF_TRANSPORT is staged
    bool overlap;      // SHEAF_PMPI_OVERLAP
    int64_t threshold; // SHEAF_PMPI_THRESHOLD
    int64_t ipc_bytes; // SHEAF_PMPI_IPC_BYTES
};

// Fails while one of them holds a bad value.
const Settings &settings();

// One switch, whatever the other settings hold.
bool is_on(const char *name);

bool mpi_is_cuda_aware();

} // namespace sheaf::pmpi
