// Gives each rank a GPU.
#pragma once

#include "mpi/group.hpp"

namespace sheaf::mpi {

// Collective. Returns the device that is now current, or the host.
int bind_device(const Group &group);

} // namespace sheaf::mpi
