// The GPU memory in which this rank's packed messages wait for its peers. It grows by slabs, which
// a peer opens once, since opening takes far longer than a message.
#pragma once

#include "compat/pmpi/gpu_queue.hpp"

#include <vector>

namespace sheaf::pmpi {

// A part of a slab. It travels to the peer as bytes.
struct Extent {
    int64_t slab, offset, bytes;
    sheaf_ipc_handle handle;
};

// The extents that hold one message, in order. They are free again when this ends.
class Extents {
public:
    Extents() = default;
    Extents(const Extents &) = delete;
    Extents &operator=(const Extents &) = delete;
    ~Extents();

    // Null if the arena, or the GPU, is full. The device must be the same in every call.
    static std::shared_ptr<const Extents> take(const View &message, int device);

    std::vector<Extent> list;
};

// Of an extent of that rank's, which may be this one.
void *address_of(const Extent &extent, int owner, int device);

// Nothing if the GPU has no IPC, or no memory.
std::optional<Block> shared_block(int64_t bytes, int device, sheaf_ipc_handle &handle);

void close_arena();

} // namespace sheaf::pmpi
