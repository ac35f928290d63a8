// A GPU made of host memory. Touching one of its addresses faults, and its streams run their work
// as late as they may, so that a missing wait gives wrong bytes.
#pragma once

#include "backend/accelerator.hpp"

namespace sheaf::test {

const Accelerator &mock_backend();
void mock_stall(Stream &stream, int milliseconds);

const Memory &mock_memory();
const Depot &mock_depot();
int64_t mock_device_bytes();

// Where the processor finds the byte at an address of any kind.
uintptr_t behind(uintptr_t address);

template <class T>
T *behind(T *pointer) {
    return reinterpret_cast<T *>(behind(reinterpret_cast<uintptr_t>(pointer)));
}

} // namespace sheaf::test
