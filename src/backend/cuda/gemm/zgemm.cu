#include "backend/cuda/gemm/kernel_table.cuh"

namespace sheaf::cuda::gemm {

template GemmKernels kernels<Precision::z>();

} // namespace sheaf::cuda::gemm
