// The blocks in which messages wait. They come from cudaMalloc, which alone has IPC handles that
// every MPI understands, and are reused because cudaFree waits for the device.
#pragma once

#include "backend/accelerator.hpp"

#include <list>
#include <map>
#include <mutex>

namespace sheaf::cuda {

struct BlockPool {
    struct Block {
        Depot::Use use;
        size_t bytes;
        void *memory;
    };

    std::mutex mutex;
    std::list<Block> idle; // a lease holds its own link, so that giving back cannot fail
    size_t idle_bytes = 0;
    std::map<Ticket, void *> opened; // blocks that their owners never free
};

} // namespace sheaf::cuda
