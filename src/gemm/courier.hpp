// Carries a tile between host memory and its packed copy on the GPU.
#pragma once

#include "backend/accelerator.hpp"

namespace sheaf {

enum class Direction : uint8_t { up, down };

// For pinned memory it only queues the work. For pageable memory it returns once the tile is there.
void carry(const Matrix &tile, Precision precision, sheaf_memory home, std::byte *on_gpu,
           Direction direction, Stream &stream);

} // namespace sheaf
