// Converts, scales and shifts contiguous reals.
#pragma once

#include "backend/interface/transfer.hpp"

namespace sheaf::host {

constexpr int64_t most_transformed_reals = 512;

// The thread is in the default floating-point modes.
void transform_reals(const Transform &transform, int64_t count, const std::byte *from,
                     std::byte *to);

} // namespace sheaf::host
