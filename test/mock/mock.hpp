// A backend whose GPUs are made of host memory. Touching one of their addresses faults, and their
// streams run their work as late as they may, so that a missing wait gives wrong bytes.
#pragma once

#include "backend/interface/backend.hpp"

#include <atomic>
#include <functional>
#include <string>

namespace sheaf::test {

// What a test may change about the machine, and what it may watch.
struct MockMachine {
    int devices = 1;
    std::vector<std::string> pci_addresses; // if any, the list of devices
    bool peer_access = false;               // between all devices, for kernels and for IPC
    bool processor_access = false;          // to device memory, which a CUDA-aware MPI needs
    bool peers_hidden = false;              // the IPC handles of other processes do not open
    bool out_of_memory = false;             // launches and workspaces fail
    int64_t capacity = INT64_MAX;           // for all memory of the mock's
    int current = 0;                        // the device of every thread
    std::atomic<int64_t> launches = 0;
    // Frees and unmappings while a stream waited for a flag. A real GPU would have blocked there.
    std::atomic<int64_t> blocked_calls = 0;
};

MockMachine &mock();

// Registers it, so that its devices are the ones from 0. Only before any other use of the library.
void use_mock();
Backend &mock_backend();

// Of all kinds, on all devices.
int64_t mock_allocated_bytes();

// Keeps a stream busy, without blocking the host.
void mock_stall(Stream &stream, int milliseconds);
void mock_host_function(Stream &stream, std::function<void()> work);

// From now on a thread runs the streams too, as a GPU does while the host is elsewhere. It picks
// them at random, and makes random pauses.
void mock_run_streams(uint64_t seed);

// Records what `work` gives the stream, and runs that again whenever the result is called.
std::function<void()> mock_capture(Stream &stream, const std::function<void()> &work);

// While it lives, the mock describes its range so, as after a registration or a change of access.
class MockRange {
public:
    explicit MockRange(const Allocation &where) : MockRange(where, where) {}
    // With an answer that names another range.
    MockRange(const Allocation &where, const Allocation &answer);
    MockRange(const MockRange &) = delete;
    MockRange &operator=(const MockRange &) = delete;
    ~MockRange();

private:
    uintptr_t end_;
};

// Where the processor finds the byte at an address of any kind.
uintptr_t behind(uintptr_t address);

template <class T>
T *behind(T *pointer) {
    return reinterpret_cast<T *>(behind(reinterpret_cast<uintptr_t>(pointer)));
}

} // namespace sheaf::test
