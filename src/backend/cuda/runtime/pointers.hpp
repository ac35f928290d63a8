// Asks the driver where an address lives, and who may touch it.
#pragma once

#include "backend/interface/device.hpp"

namespace sheaf::cuda {

// It needs no context.
Allocation locate(uintptr_t address);

} // namespace sheaf::cuda
