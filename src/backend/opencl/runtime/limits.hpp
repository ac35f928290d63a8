// What the devices of a context can all do, by their own answers.
#pragma once

#include "backend/interface/device.hpp"
#include "backend/opencl/runtime/loader.hpp"

namespace sheaf::opencl {

struct Limits {
    // The kernels of moves have work-groups of this size.
    static constexpr size_t least_work_group = 128;

    explicit Limits(std::span<const cl_device_id> devices);

    [[nodiscard]] Capabilities capabilities() const;

    bool doubles = true;
    bool exact_floats = true; // with subnormals, infinities and rounding to nearest
    bool fuses_floats = true;
    bool local_memory_is_fast = true; // and not a part of global memory
    size_t argument_bytes = SIZE_MAX, work_group = SIZE_MAX;
    uint64_t local_bytes = UINT64_MAX, allocation_bytes = INT64_MAX;
    uint32_t compute_units = UINT32_MAX;
    const char *why_unusable = nullptr;
};

} // namespace sheaf::opencl
