// An MPI datatype as a sheaf type.
#pragma once

#include "mpi/runtime.hpp"

namespace sheaf::mpi {

// A reference for the caller. Another stays on the datatype until that is freed.
sheaf_type import(MPI_Datatype datatype);

} // namespace sheaf::mpi
