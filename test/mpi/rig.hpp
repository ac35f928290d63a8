// The GPU backend of the MPI tests: CUDA or a mock, behind a layer that watches it and can fail.
#pragma once

#include <sheaf.h>

#include <atomic>
#include <string>
#include <vector>

namespace sheaf::test {

struct Rig {
    // Set before the first call of the library.
    enum class Backend : uint8_t { built, mock, mock_that_mpi_reaches } backend = Backend::built;

    bool peers_hidden = false; // their IPC handles do not open
    bool out_of_memory = false;
    std::vector<std::string> pci_addresses; // if any, the list of devices
    int selected = SHEAF_DEVICE_HOST;       // of that list
    std::atomic<int64_t> launches = 0;
};

Rig &rig();

// On GPU 0, and current from now on.
void make_context();

// Between any kinds of memory, after all work on GPU 0's queues. It is complete on return.
void raw_copy(void *dst, const void *src, size_t bytes);

// The same in a GPU queue's order, without waiting.
void queue_copy(sheaf_queue queue, void *dst, const void *src, size_t bytes);

// Keeps a GPU's queue busy, without blocking the host.
void stall(sheaf_queue queue, int milliseconds);

// In use on GPU 0, by all processes for a real one.
int64_t device_bytes();

} // namespace sheaf::test
