// Asks the driver where an address lives, and who may touch it.
#pragma once

#include "backend/interface/device.hpp"

namespace sheaf::cuda {

// It needs no context.
Allocation locate(uintptr_t address);

// Within a Scope of that GPU, for device memory of any.
bool current_context_reaches(const Allocation &memory, int ordinal, Access access);

} // namespace sheaf::cuda
