// The kernels for transforms, atomics, target tables and loops over tiles. They are apart from the
// others, whose registers and parameters they would raise.
#include "backend/cuda/move/kernels.hpp"
#include "backend/cuda/move/plan_block.cuh"

namespace sheaf::cuda {
namespace {

using simt::Kernel;
using simt::Variant;

template <int variant>
__global__ void __launch_bounds__(simt::block_threads,
                                  Variant::kernel(variant) == Kernel::transform ? 6 : 5)
    extended_move(const __grid_constant__ simt::Job job, simt::Buffers buffers,
                  const Selector selector, const __grid_constant__ PageableParameter pageable) {
    buffers.pageable = pageable.data();
    if (buffers.select(selector))
        simt::run_tile<variant>(job, buffers, blockIdx.x, Block(nullptr));
}

// For moves of whole words without a transform. A PageableParameter would slow their launch.
// With six resident blocks, clang's atomic kernels would spill registers.
template <int variant>
__global__ void __launch_bounds__(simt::block_threads,
                                  Variant::kernel(variant) == Kernel::atomic ? 5 : 6)
    listed_move(const __grid_constant__ simt::Job job, simt::Buffers buffers,
                const Selector selector, const __grid_constant__ simt::TileLoop loop) {
    if (buffers.select(selector))
        simt::for_each_tile(loop, blockIdx.x, buffers.report, [&](uint32_t tile) {
            simt::run_tile<variant>(job, buffers, tile, Block(nullptr));
        });
}

struct NothingPageable {
    [[nodiscard]] __device__ static const double *data() { return nullptr; }
};

template <bool only_packs, class Pageable = PageableParameter>
__global__ void __launch_bounds__(simt::block_threads, 5)
    extended_plan(const simt::PlanTile *tiles, const simt::PlanJob *jobs, simt::Buffers buffers,
                  const bool job_for_each_tile, const __grid_constant__ Pageable pageable,
                  const __grid_constant__ simt::DeviceTable table) {
    buffers.pageable = pageable.data();
    uint32_t number = blockIdx.x;
    if constexpr (!only_packs) {
        alignas(16) __shared__ unsigned char scratch[simt::SourceSlots::scratch_bytes];
        if (number < table.tile_count)
            return simt::run_table_tile(table, number, buffers, Block(scratch));
        number -= table.tile_count;
    }
    const simt::PlanTile tile = tiles[number];
    const simt::PlanJob &planned =
        load_job<sizeof(simt::PlanJob)>(tile, number, jobs, job_for_each_tile);
    buffers.src += tile.src;
    buffers.dst += tile.dst;
    if constexpr (!std::is_same_v<Pageable, NothingPageable>)
        buffers.relocate(tile.relocation);
    if (buffers.select(planned.selector))
        simt::run_extended_tiles<simt::ExtendedVariants<only_packs>>(planned, buffers, tile.tile,
                                                                     Block(nullptr));
}

__global__ void __launch_bounds__(simt::block_threads)
    store_numbers(double *to, const int64_t count, const __grid_constant__ ManyNumbers many) {
    for (uint32_t index = threadIdx.x; index < count; index += simt::block_threads)
        to[index] = many.numbers[index];
}

template <int variant>
const void *handle() {
    if constexpr (!Variant::exists(variant))
        return nullptr;
    else if constexpr (loops_alone(Variant::kernel(variant)))
        return reinterpret_cast<const void *>(&listed_move<variant>);
    else
        return reinterpret_cast<const void *>(&extended_move<variant>);
}

template <int... offsets>
auto extended_kernels(std::integer_sequence<int, offsets...> /*all*/) {
    return std::array{handle<Variant::first_extended + offsets>()...};
}

} // namespace

const void *extended_kernel(int variant) {
    static const auto kernels = extended_kernels(
        std::make_integer_sequence<int, Variant::limit - Variant::first_extended>{});
    return kernels.at(static_cast<size_t>(variant - Variant::first_extended));
}

const void *extended_plan_kernel(bool only_packs, bool pageable) {
    if (only_packs && !pageable)
        return reinterpret_cast<const void *>(&extended_plan<true, NothingPageable>);
    return reinterpret_cast<const void *>(only_packs ? &extended_plan<true>
                                                     : &extended_plan<false>);
}

const void *store_numbers_kernel() {
    return reinterpret_cast<const void *>(&store_numbers);
}

} // namespace sheaf::cuda
