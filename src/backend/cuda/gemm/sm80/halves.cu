#include "backend/cuda/gemm/kernel_table.cuh"

namespace sheaf::cuda::gemm {

template std::span<const GemmKernel> sm80_kernels<Precision::h>(Family);
template std::span<const GemmKernel> sm80_kernels<Precision::b>(Family);

} // namespace sheaf::cuda::gemm
