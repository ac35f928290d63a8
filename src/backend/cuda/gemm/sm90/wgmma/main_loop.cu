// The wgmma kernel for every format of floats.
#include "backend/cuda/gemm/sm90/wgmma/epilogue.cuh"
#include "backend/cuda/gemm/sm90/wgmma/pipeline.cuh"

namespace sheaf::cuda::gemm::wgmma {
namespace {

#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
template <class Shape>
__global__ void main_loop(const __grid_constant__ MainLoopParams) {
    __trap(); // only sm_90a code has the body: see architecture_for
}
#else
template <class Shape>
SHEAF_DEVICE void consume(const MainLoopParams &params, StageReader<Shape> reader,
                          float *warp_memory, int column, int lane) {
    float sums[Shape::sums] = {};
    for_each_work_tile<Shape>(
        params, {0, params.common.scheduler.work_tiles}, [&](const WorkTile &work) SHEAF_INLINED {
            const int stages = ((work.k << params.complex_shift) + Shape::k - 1) / Shape::k;
            if constexpr (Shape::format == Format::split) {
                sum_split(sums, reader, stages, warp_memory, lane);
                unscale(sums, params, work, column, lane);
            } else if constexpr (Shape::format == Format::tf32) {
                sum_directly<true, true>(sums, reader, stages);
            } else {
                with_constant<0, 4>(
                    params.a.k_major + 2 * params.b.k_major, [&]<int ways>() SHEAF_INLINED {
                        sum_directly<ways % 2 == 1, ways / 2 == 1>(sums, reader, stages);
                    });
            }
            write_sums<Shape>(sums, {warp_memory, lane}, params, work, column);
        });
}

template <class Shape>
__global__ void __launch_bounds__(main_threads, 1)
    main_loop(const __grid_constant__ MainLoopParams params) {
    if (params.common.predicate.skips())
        return;
    run_pipeline<Shape>(params, {0, params.common.scheduler.work_tiles},
                        [&](auto... own) SHEAF_INLINED { consume<Shape>(params, own...); });
}
#endif

template <Format format>
std::array<const void *, 2> kernels_of() {
    return {reinterpret_cast<const void *>(&main_loop<ShapeOf<format, 0>>),
            reinterpret_cast<const void *>(&main_loop<ShapeOf<format, 1>>)};
}

} // namespace

const void *main_kernel(Format format, size_t tile) {
    const std::array all{kernels_of<Format::float16>(), kernels_of<Format::bfloat16>(),
                         kernels_of<Format::tf32>(), kernels_of<Format::split>()};
    return all[static_cast<size_t>(format)][tile];
}

} // namespace sheaf::cuda::gemm::wgmma
