// One kernel for each variant, for a move on its own. Its job arrives as a parameter.
#include "backend/cuda/move/block.cuh"
#include "backend/cuda/move/kernels.hpp"

namespace sheaf::cuda {
namespace {

template <int variant>
__global__ void __launch_bounds__(simt::block_threads)
    move(const __grid_constant__ simt::Job job, const simt::Buffers buffers) {
    alignas(16) __shared__ unsigned char scratch[simt::scratch_bytes<variant>() + 1];
    simt::run_tile<variant>(job, buffers, blockIdx.x, Block(scratch));
}

template <int... variants>
constexpr auto all_kernels(std::integer_sequence<int, variants...>) {
    return std::array{&move < simt::Variant::exists(variants) ? variants : 0 > ...};
}

} // namespace

const void *move_kernel(int variant) {
    static const auto kernels =
        all_kernels(std::make_integer_sequence<int, simt::Variant::limit>{});
    return reinterpret_cast<const void *>(kernels.at(static_cast<size_t>(variant)));
}

} // namespace sheaf::cuda
