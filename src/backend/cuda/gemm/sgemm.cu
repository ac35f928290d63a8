#include "backend/cuda/gemm/kernel_table.cuh"

namespace sheaf::cuda::gemm {

template GemmKernels kernels<Precision::s>();

const void *widening_kernel(Precision input) {
    using Shape = ShapeOf<Precision::s, Family::portable, 0>;
    return reinterpret_cast<const void *>(input == Precision::h ? &portable<Shape, Float16>
                                                                : &portable<Shape, Bfloat16>);
}

} // namespace sheaf::cuda::gemm
