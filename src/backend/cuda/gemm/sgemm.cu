#include "backend/cuda/gemm/table.cuh"

namespace sheaf::cuda::gemm {

template Kernels kernels<Precision::s>();

} // namespace sheaf::cuda::gemm
