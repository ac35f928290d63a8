#include "backend/cuda/gemm/kernel_table.cuh"

namespace sheaf::cuda::gemm {

template GemmKernels kernels<Precision::s>();

template <class Stored>
static const void *widening_kernel_for(Family family, size_t tile) {
    const auto handle = [](auto *kernel) { return reinterpret_cast<const void *>(kernel); };
    const std::array<const void *, direct_widening_tiles> of_direct{
        handle(&direct<ShapeOf<Precision::s, Family::direct, 0>, Stored>),
        handle(&direct<ShapeOf<Precision::s, Family::direct, 1>, Stored>)};
    return family == Family::direct
               ? of_direct.at(tile)
               : handle(&portable<ShapeOf<Precision::s, Family::portable, 0>, Stored>);
}

const void *widening_kernel(Precision input, Family family, size_t tile) {
    return input == Precision::h ? widening_kernel_for<Float16>(family, tile)
                                 : widening_kernel_for<Bfloat16>(family, tile);
}

} // namespace sheaf::cuda::gemm
