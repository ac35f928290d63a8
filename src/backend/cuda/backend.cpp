#include "backend/cuda/backend.hpp"

#include <config.h>
#include <nvtx3/nvToolsExt.h>

namespace sheaf::cuda {

const Accelerator &backend() {
    static const Accelerator table{memory(),
                                   pool(),
                                   devices(),
                                   mover(),
                                   multiplier(),
                                   [](const char *name) { nvtxRangePushA(name); },
                                   [] { nvtxRangePop(); },
                                   SHEAF_CUDA_COMPILER,
                                   SHEAF_CUDA_VERSION,
                                   SHEAF_CUDA_ARCHITECTURES};
    return table;
}

} // namespace sheaf::cuda
