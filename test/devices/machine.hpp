// The tests of several GPUs in one process. The mock has two, numbered 0 and 1. CUDA, if it was
// built, is the second backend.
#pragma once

#include "mock/mock.hpp"

#include "support/scenario.hpp"

namespace sheaf::test {

// Each test starts with two GPUs that cannot reach each other, and with empty pools.
class OnMock : public testing::Test {
protected:
    OnMock();
};

// Keeps a GPU's default stream busy, and then lets it write the values.
void write_late_on_default_stream(int device, int64_t *target, const Numbers &values);

} // namespace sheaf::test
