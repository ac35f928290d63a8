// The host backend. It has no queue: its work is done when the call returns.
#pragma once

#include "backend/transfer.hpp"

namespace sheaf::host {

// The processor can reach both sides, and neither has an index list.
void run(const Transfer &transfer);

bool has_avx2();

} // namespace sheaf::host
