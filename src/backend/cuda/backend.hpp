// The CUDA backend, as the registry sees it. It includes no CUDA header.
#pragma once

#include "backend/accelerator.hpp"

namespace sheaf::cuda {

const Accelerator &backend();

const Memory &memory();
const Pool &pool();
const Devices &devices();
const Mover &mover();
const Multiplier &multiplier();

} // namespace sheaf::cuda
