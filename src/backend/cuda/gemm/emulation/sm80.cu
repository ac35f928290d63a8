// The product of planes on mma.sync.
#include "backend/cuda/gemm/common/mma_math.cuh"
#include "backend/cuda/gemm/common/shape.cuh"
#include "backend/cuda/gemm/emulation/epilogue.cuh"
#include "backend/cuda/gemm/emulation/tiles.hpp"
#include "backend/cuda/gemm/sm80/multistage.cuh"

namespace sheaf::cuda::gemm::emulation {

struct Sm80Tile {
    static constexpr Tile tile = int8_tiles(Generation::sm80)[0];
};

template <class Shape>
__global__ void __launch_bounds__(Shape::threads, Shape::blocks)
    int8_multistage([[maybe_unused]] const __grid_constant__ Params<float> params,
                    [[maybe_unused]] const __grid_constant__ Int8Params planes,
                    [[maybe_unused]] const __grid_constant__ Moduli moduli) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
    __trap(); // see architecture_for
#else
    static_assert(Shape::warp_rows == 64 && Shape::warp_columns == 64);
    const TileScheduler &scheduler = params.scheduler;
    if (blockIdx.x >= work_tiles_in_use(scheduler, planes, moduli))
        return;
    const auto thread = static_cast<int>(threadIdx.x);
    const WorkTile work = scheduler.work_tile(blockIdx.x, Shape::rows, Shape::columns);
    const auto as_constants = [](const OperandView &plane) {
        return OperandView{plane.data,
                           Shape::k * word_bytes,
                           plane.k_stride,
                           plane.batch_stride,
                           CopyWidth::vector,
                           true,
                           false};
    };
    const StageLoader<Shape> loader(as_constants(params.a), as_constants(params.b), work,
                                    scheduler.m, scheduler.n);
    const uint32_t first_stage = shared_address(stage_memory());
    fill_first_stages(loader, first_stage, thread);
    DoubleBuffered<Shape, MmaMath<Shape>> math(loader.a, loader.b, thread);
    math.clear();
    multiply_stages<Shape, true, true>(math, loader, first_stage, thread);
    multiply_last_step(math);
    write_residues(
        planes, moduli, work,
        [&](int run, int row) SHEAF_INLINED { return math.own_sum(row, run); },
        [&](int run) SHEAF_INLINED {
            return make_int2(warp_row<Shape>(thread) + thread % 4 * vector_bytes,
                             math.first_column() + 8 * run);
        });
#endif
}

GemmKernel sm80_int8_kernel() {
    using Shape = ShapeOf<Sm80Tile, FourBytes, false>;
    const void *only = handle(&int8_multistage<Shape>);
    return {only, only, Shape::threads, multistage_bytes<Shape>};
}

} // namespace sheaf::cuda::gemm::emulation
