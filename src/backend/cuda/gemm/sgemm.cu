#include "backend/cuda/gemm/kernel_table.cuh"

namespace sheaf::cuda::gemm {

template GemmKernels kernels<Precision::s>();

} // namespace sheaf::cuda::gemm
