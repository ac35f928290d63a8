// The one file that names the GPU backends.
#include "backend/interface/backend.hpp"

#include <config.h>

#ifdef SHEAF_HAVE_CUDA
#include "backend/cuda/backend.hpp"
#endif
#if defined(SHEAF_HAVE_OPENCL) && !defined(SHEAF_WITHOUT_GEMM)
#include "backend/opencl/backend.hpp"
#include "support/settings.hpp"
#endif

namespace sheaf {

// A static program may link both libyaksa and libsheaf, and must then get the one with GEMM.
#ifdef SHEAF_WITHOUT_GEMM
[[gnu::weak]]
#endif
std::vector<Backend *> builtin_backends() {
    std::vector<Backend *> all;
#if defined(SHEAF_HAVE_CUDA) && defined(SHEAF_WITHOUT_GEMM)
    all.push_back(&cuda::make_backend(nullptr));
#elif defined(SHEAF_HAVE_CUDA)
    all.push_back(&cuda::make_backend(&cuda::multiplier()));
#endif
#if defined(SHEAF_HAVE_OPENCL) && !defined(SHEAF_WITHOUT_GEMM)
    const bool chosen = opencl_is_chosen();
    all.insert(chosen ? all.begin() : all.end(), &opencl::make_backend(chosen));
#endif
    return all;
}

} // namespace sheaf
