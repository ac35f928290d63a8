// One kernel for each variant, for a move on its own. Its job arrives as a parameter.
#include "backend/cuda/move/block.cuh"
#include "backend/cuda/move/kernels.hpp"

namespace sheaf::cuda {
namespace {

// Blocks that must fit a multiprocessor, which sets the registers. Left to itself, ptxas spills.
constexpr int least_blocks(simt::Kernel kernel) {
    using enum simt::Kernel;
    return kernel >= accumulate_listed                                                      ? 6
           : kernel == gather || kernel == realign || kernel == listed || kernel == general ? 7
                                                                                            : 8;
}

template <int variant>
__global__ void __launch_bounds__(simt::block_threads, least_blocks(simt::Variant::kernel(variant)))
    move(const __grid_constant__ simt::Job job, const simt::Buffers buffers) {
    alignas(16) __shared__ unsigned char scratch[simt::scratch_bytes<variant>() + 1];
    simt::run_tile<variant>(job, buffers, blockIdx.x, Block(scratch));
}

template <int width>
__global__ void __launch_bounds__(simt::block_threads)
    small_strided_kernel(const __grid_constant__ simt::WordJob<simt::SmallIndexMap> job,
                         const simt::Buffers buffers) {
    simt::move_small_strided<width>(job, buffers, blockIdx.x, threadIdx.x);
}

template <int width>
__global__ void __launch_bounds__(simt::block_threads)
    selected_small_strided(const __grid_constant__ simt::WordJob<simt::SmallIndexMap> job,
                           simt::Buffers buffers, const Selector selector) {
    if (buffers.select(selector))
        simt::move_small_strided<width>(job, buffers, blockIdx.x, threadIdx.x);
}

template <int variant>
const void *handle() {
    if constexpr (!simt::Variant::exists(variant))
        return nullptr;
    else if constexpr (simt::Variant::kernel(variant) == simt::Kernel::small_strided)
        return reinterpret_cast<const void *>(&small_strided_kernel<simt::Variant::width(variant)>);
    else
        return reinterpret_cast<const void *>(&move<variant>);
}

template <int... variants>
auto all_kernels(std::integer_sequence<int, variants...> /*all*/) {
    return std::array{handle<variants>()...};
}

} // namespace

const void *move_kernel(int variant) {
    static const auto kernels =
        all_kernels(std::make_integer_sequence<int, simt::Variant::first_extended>{});
    return kernels.at(static_cast<size_t>(variant));
}

const void *selected_move_kernel(int width) {
    static const std::array kernels{&selected_small_strided<1>, &selected_small_strided<2>,
                                    &selected_small_strided<4>, &selected_small_strided<8>,
                                    &selected_small_strided<16>};
    return reinterpret_cast<const void *>(
        kernels.at(static_cast<size_t>(std::countr_zero(static_cast<unsigned>(width)))));
}

} // namespace sheaf::cuda
