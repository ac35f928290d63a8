// What the mock's devices are made of.
#pragma once

#include "mock/mock.hpp"

namespace sheaf::test {

Allocation mock_locate(uintptr_t address);
void *mock_allocate(size_t bytes, sheaf_memory kind, Device &device);
// It does not wait, so work that still uses the memory faults.
void mock_free(void *memory);

std::unique_ptr<Ipc> make_mock_ipc(Device &device);
const Mover &mock_mover();
const Multiplier &mock_multiplier();

const Nccl &mock_nccl();

// Work that returns false is not ready, and is called again. A graph repeats it.
void mock_add_work(Stream &stream, std::function<bool()> work);

// For the calls that block behind a stream that waits.
void mock_note_blocking_call();

// It ends the process on the progress thread, which must call no device.
void mock_require_callers_thread();

// Without an order, the default stream.
std::unique_ptr<Stream> make_mock_stream(Device &device, std::optional<StreamOrder> order);

} // namespace sheaf::test
