// Many transfers, prepared for one launch.
#pragma once

#include "backend/accelerator.hpp"

namespace sheaf::cuda {

std::unique_ptr<Batch> make_batch(std::span<const Transfer> transfers, int device);

} // namespace sheaf::cuda
