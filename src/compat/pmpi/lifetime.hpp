// The interposer's part of MPI_Init.
#pragma once

#include <functional>

namespace sheaf::pmpi {

// `mpi` starts the MPI, and may come back here. `caller` is an address in the program.
int initialize(const char *name, const void *caller, const std::function<int()> &mpi);

} // namespace sheaf::pmpi
