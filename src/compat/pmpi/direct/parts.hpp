// A nonblocking collective whose long shares are sent directly. Each is an ordinary message on the
// job's communicator, so MPI's own progress serves it. The program gets a generalized request,
// which completes after those and after the MPI's own collective.
#pragma once

#include "compat/pmpi/direct/schedule.hpp"

namespace sheaf::pmpi {

// After MPI has started its own collective. It replaces that request, if the round has any share.
void start_parts(const Round &round, const Communicator::Members &members, MPI_Request &request);

// Stands in for a request that the interposer has completed.
MPI_Request completed_request();

} // namespace sheaf::pmpi
