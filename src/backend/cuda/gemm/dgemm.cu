#include "backend/cuda/gemm/kernel_table.cuh"

namespace sheaf::cuda::gemm {

template Kernels kernels<Precision::d>();

} // namespace sheaf::cuda::gemm
