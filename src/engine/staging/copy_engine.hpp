// When a transfer between device and pinned memory goes by a copy engine, and not by a kernel.
#pragma once

#include "backend/interface/stream.hpp"

namespace sheaf {

enum class GpuLoad : uint8_t {
    free, // the engine serves where it is faster than a kernel
    busy  // it serves wherever it can, since a kernel would have to wait
};

// Each side lies in one allocation. False, with nothing queued, if a kernel must serve.
bool run_on_copy_engine(const Transfer &transfer, Stream &stream, GpuLoad load);

} // namespace sheaf
