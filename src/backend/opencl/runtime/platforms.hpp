// The OpenCL devices of this machine.
#pragma once

#include "backend/opencl/runtime/loader.hpp"

#include <sheaf/info.h>

namespace sheaf::opencl {

struct Platforms {
    // Those that sheaf counts: the usable GPUs and accelerators, or if there is none, all others.
    std::vector<cl_device_id> devices;
    std::string why_none;
    std::string description; // a line for each platform and each device
};

// The first call loads the drivers.
const Platforms &platforms();

void describe(cl_device_id device, sheaf_device_info &info);

} // namespace sheaf::opencl
