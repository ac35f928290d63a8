#include "backend/cuda/gemm/table.cuh"

namespace sheaf::cuda::gemm {

template Kernels kernels<Precision::c>();

} // namespace sheaf::cuda::gemm
