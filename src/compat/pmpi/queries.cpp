// The extensions by which a program asks whether the MPI is CUDA-aware. The first is defined for
// every MPI, so that sheaf-pmpi.pc can promise it.
#include "compat/pmpi/loader.hpp"

#include <sheaf_mpi.h>

namespace sheaf::pmpi {
namespace {

// An OpenCL device has no architecture.
bool has_cuda_gpu() {
    int count = 0;
    if (sheaf_device_count(&count, nullptr) != SHEAF_SUCCESS)
        return false;
    for (int device = 0; device < count; ++device) {
        sheaf_device_info info{};
        info.struct_size = sizeof info;
        if (sheaf_device_query(device, &info) == SHEAF_SUCCESS && info.has_code != 0 &&
            info.architecture != 0)
            return true;
    }
    return false;
}

} // namespace

// If sheaf has no GPU, the MPI still may. MPICH 3.4 aborts if it is asked this way.
extern "C" int MPIX_Query_cuda_support() {
    int aware = 0;
    return has_cuda_gpu() || (sheaf_mpi_is_cuda_aware(&aware) == SHEAF_SUCCESS && aware != 0) ? 1
                                                                                              : 0;
}

#ifdef MPIX_GPU_SUPPORT_CUDA
extern "C" int MPIX_GPU_query_support(int type, int *supported) {
    const int code =
        next_definition("MPIX_GPU_query_support", PMPIX_GPU_query_support)(type, supported);
    if (code == MPI_SUCCESS && type == MPIX_GPU_SUPPORT_CUDA && has_cuda_gpu())
        *supported = 1;
    return code;
}
#endif

} // namespace sheaf::pmpi
