// MPICH's mpi_f08 starts a request by its MPI_ name, but completes it by a PMPI_ name. Unless the
// interposer defines those too, what was staged for it would never be delivered.
#pragma once

namespace sheaf::pmpi {

// Fails if `caller`, the return address of a wrapper, lies in that binding.
void refuse_mpi_f08(const void *caller);

} // namespace sheaf::pmpi
