// Copies a tile between host memory and its packed copy on the GPU.
#pragma once

#include "backend/interface/device.hpp"

namespace sheaf {

enum class Direction : uint8_t { up, down };
enum class Threads : uint8_t { one, several }; // that may use the stream

// For pinned memory it only queues the work. For pageable memory it returns once the tile is there.
void copy_tile(const Matrix &tile, Precision precision, sheaf_memory memory_type, std::byte *on_gpu,
               Direction direction, Stream &stream, Threads threads);

} // namespace sheaf
