#include "backend/cuda/gemm/kernel_table.cuh"

namespace sheaf::cuda::gemm {

std::span<const GemmKernel> mma_kernels(Precision input) {
    return input == Precision::h   ? kernels_of<Precision::h, Family::mma>()
           : input == Precision::b ? kernels_of<Precision::b, Family::mma>()
                                   : kernels_of<Precision::s, Family::mma>();
}

} // namespace sheaf::cuda::gemm
