// Staging memory. It is kept for reuse, since pinning is slow and a free may wait for the device.
#pragma once

#include "compat/pmpi/typed_buffer.hpp"

namespace sheaf::pmpi {

struct Block;

struct GiveBack {
    void operator()(Block *block) const noexcept;
};

struct Block {
    void *data = nullptr; // aligned to 256 bytes
    int64_t bytes = 0;
    MemoryType memory_type;
    Owned<sheaf_event, sheaf_event_free> witness; // fails once the device has been reset
};

// No work may still use the block when this ends.
using PoolBuffer = std::unique_ptr<Block, GiveBack>;

// At least `bytes`. Pageable memory stands in for what has run out, or is too much to keep pinned.
PoolBuffer acquire(int64_t bytes, MemoryType memory_type);

} // namespace sheaf::pmpi
