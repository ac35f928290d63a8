#include "backend/cuda/gemm/kernel_table.cuh"

namespace sheaf::cuda::gemm {

template std::span<const GemmKernel> sm80_kernels<Precision::s>(Family);
template std::span<const GemmKernel> sm80_kernels<Precision::c>(Family);

} // namespace sheaf::cuda::gemm
