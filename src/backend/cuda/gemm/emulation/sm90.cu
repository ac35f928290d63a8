// The product of planes on wgmma.
#include "backend/cuda/gemm/emulation/epilogue.cuh"
#include "backend/cuda/gemm/sm90/wgmma/pipeline.cuh"

namespace sheaf::cuda::gemm::emulation {

template <class Shape>
__global__ void __launch_bounds__(wgmma::main_threads, 1)
    int8_wgmma([[maybe_unused]] const __grid_constant__ wgmma::MainLoopParams params,
               [[maybe_unused]] const __grid_constant__ Int8Params planes,
               [[maybe_unused]] const __grid_constant__ Moduli moduli) {
#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
    __trap(); // only sm_90a code has the body: see architecture_for
#else
    const wgmma::WorkTileRange work_tiles{
        planes.first_tile, work_tiles_in_use(params.common.scheduler, planes, moduli)};
    wgmma::run_pipeline<Shape>(
        params, work_tiles,
        [&](wgmma::StageReader<Shape> reader, float * /*warp_memory*/, int column, int lane)
            SHEAF_INLINED {
                int32_t sums[Shape::sums] = {};
                wgmma::for_each_work_tile<Shape>(
                    params, work_tiles, [&](const WorkTile &work) SHEAF_INLINED {
                        wgmma::sum_directly<true, true>(sums, reader, work.k / Shape::k);
                        write_residues(
                            planes, moduli, work,
                            [&](int run, int row) SHEAF_INLINED {
                                return sums[run / 2 * 32 + row / 2 * 4 + run % 2 * 2 + row % 2];
                            },
                            [&](int run) SHEAF_INLINED {
                                return make_int2(run / 2 * 64 + lane % 4 * vector_bytes,
                                                 column + run % 2 * 8 + lane / 4);
                            });
                    });
            });
#endif
}

GemmKernel sm90_int8_kernel() {
    const void *only = handle(&int8_wgmma<wgmma::ShapeOf<mixed::Format::int8, 0>>);
    return {only, only, wgmma::main_threads, wgmma::main_shared_bytes};
}

} // namespace sheaf::cuda::gemm::emulation
