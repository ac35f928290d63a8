// The OpenCL backend. It opens the loader only when a program asks for OpenCL.
#pragma once

#include "backend/interface/backend.hpp"

namespace sheaf::opencl {

// With `counted`, the machine's devices are its own from ordinal 0. The contexts of the queues and
// buffers that it imports take the ordinals after those.
Backend &make_backend(bool counted);

} // namespace sheaf::opencl
