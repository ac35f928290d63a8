// A GPU made of host memory. Touching one of its addresses faults, and its streams run their work
// as late as they may, so that a missing wait gives wrong bytes.
#pragma once

#include "backend/accelerator.hpp"

#include <functional>

namespace sheaf::test {

const Accelerator &mock_backend();
void mock_stall(Stream &stream, int milliseconds);
void mock_host_function(Stream &stream, std::function<void()> work);

const Memory &mock_memory();
const Pool &mock_pool();
int64_t mock_device_bytes();

// While it lives, the mock describes its range so, as after a registration or a change of access.
class MockRange {
public:
    explicit MockRange(const Location &where) : MockRange(where, where) {}
    // With an answer that names another range.
    MockRange(const Location &where, const Location &answer);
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
