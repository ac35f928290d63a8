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

// Without an order, the default stream.
std::unique_ptr<Stream> make_mock_stream(Device &device, std::optional<StreamOrder> order);

} // namespace sheaf::test
