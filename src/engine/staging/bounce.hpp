// Moves between a device and a run of pinned memory that only its copies reach. The packed bytes
// pass through a bounce buffer in device memory.
#pragma once

#include "backend/interface/stream.hpp"

namespace sheaf {

enum class PinnedSide : uint8_t { src, dst };

// It does not block. The transfer has no index list, and no arithmetic on pinned targets.
void run_bounced(const Transfer &transfer, PinnedSide pinned, Stream &stream);

} // namespace sheaf
