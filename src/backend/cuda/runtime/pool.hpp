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
        Pool::Use use;
        size_t bytes;
        void *memory;
    };

    std::list<Block> &free_list_for(Pool::Use use) {
        return use == Pool::Use::shared ? shared : idle;
    }

    std::mutex mutex;
    // The newest first. A buffer holds its own link, so that giving back cannot fail.
    std::list<Block> idle;
    size_t idle_bytes = 0;
    std::list<Block> shared;            // idle too, but peers keep them open
    std::map<IpcHandle, void *> opened; // blocks that their owners never free
};

} // namespace sheaf::cuda
