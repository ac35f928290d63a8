#include "backend/cuda/gemm/kernel_table.cuh"

namespace sheaf::cuda::gemm {

template GemmKernels kernels<Precision::h>();
template GemmKernels kernels<Precision::b>();

} // namespace sheaf::cuda::gemm
