// The one file that names the GPU backends.
#include "backend/accelerator.hpp"

#include <config.h>

#ifdef SHEAF_HAVE_CUDA
#include "backend/cuda/backend.hpp"
#endif

namespace sheaf {

const Accelerator *accelerator() {
#ifdef SHEAF_HAVE_CUDA
    return &cuda::backend();
#else
    return nullptr;
#endif
}

} // namespace sheaf
