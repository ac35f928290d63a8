#include "backend/cuda/gemm/table.cuh"

namespace sheaf::cuda::gemm {

template Kernels kernels<Precision::s>();

const void *widening_kernel(Precision factors) {
    using Shape = ShapeOf<Precision::s, 0>;
    return reinterpret_cast<const void *>(factors == Precision::h ? &portable<Shape, Float16>
                                                                  : &portable<Shape, Bfloat16>);
}

} // namespace sheaf::cuda::gemm
