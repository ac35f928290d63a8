#include "backend/cuda/gemm/kernel_table.cuh"

namespace sheaf::cuda::gemm {

template std::span<const GemmKernel> sm80_kernels<Precision::d>(Family);
template std::span<const GemmKernel> sm80_kernels<Precision::z>(Family);

} // namespace sheaf::cuda::gemm
