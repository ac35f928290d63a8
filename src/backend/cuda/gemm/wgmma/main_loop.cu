// The one kernel for every format. A cluster stays for many units. One producer warp of each block
// starts bulk copies into a ring, and two consumer warpgroups multiply what has landed.
#include "backend/cuda/gemm/wgmma/epilogue.cuh"
#include "backend/cuda/gemm/wgmma/sums.cuh"

namespace sheaf::cuda::gemm::wgmma {
namespace {

// A tile, in reals, as the constants that device code may name.
template <Format of, size_t index>
class ShapeOf {
    static constexpr Tile tile = real_tiles[static_cast<size_t>(of)][index];

public:
    static constexpr Format format = of;
    static constexpr int rows = tile.rows, columns = tile.columns, depth = tile.depth;
    static constexpr int stages = tile.stages, cluster = tile.cluster;
    static constexpr int sums = rows * warp_columns / warp_threads;
    static constexpr bool may_be_complex = number_bytes(of) == sizeof(float);
};

#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
template <class Shape>
__global__ void __launch_bounds__(1) main_loop(const __grid_constant__ MainJob) {}
#else
// Calls visit(unit) for the units of this block's cluster.
template <class Shape, class Visit>
SHEAF_DEVICE void for_each_unit(const MainJob &job, const Visit &visit) {
    const Schedule &schedule = job.common.schedule;
#pragma unroll 1
    for (uint32_t index = blockIdx.x / Shape::cluster; index < schedule.units;
         index += gridDim.x / Shape::cluster)
        visit(schedule.unit(index, Shape::rows >> job.complex_shift, Shape::columns));
}

template <class Shape>
SHEAF_DEVICE void produce(const MainJob &job, StageRing<Shape> ring, int rank, int lane) {
    constexpr int own_boxes = Shape::rows / box_lines / Shape::cluster;
    const int shift = job.complex_shift;
    for_each_unit<Shape>(job, [&](Unit unit) SHEAF_INLINED {
        unit.column += rank * block_columns;
        const int row = static_cast<int>(unit.row) << shift, column = static_cast<int>(unit.column);
        const auto matrix = static_cast<int>(unit.matrix);
        const int end = (unit.first_depth + unit.depth) << shift;
#pragma unroll 1
        for (int deep = unit.first_depth << shift; deep < end; deep += Shape::depth) {
            ring.emptied().wait(ring.parity() ^ 1);
            if (lane == 0) {
                expect_bytes(ring.filled(), StageRing<Shape>::stage_bytes);
#pragma unroll
                for (int own = 0; own < own_boxes; ++own) {
                    const int box = rank * own_boxes + own;
                    copy_box<Shape::cluster>(ring.stage() + box * box_bytes, job.a,
                                             row + box * box_lines, deep, matrix, ring.filled());
                }
#pragma unroll
                for (int box = 0; box < block_columns / box_lines; ++box)
                    copy_box<1>(ring.stage() + Shape::rows * line_bytes + box * box_bytes, job.b,
                                column + box * box_lines, deep, matrix, ring.filled());
            }
            __syncwarp(); // no lane falls a phase behind
            ring.advance();
        }
        with_constant<0, Shape::may_be_complex ? 2 : 1>(shift, [&]<int complex>() SHEAF_INLINED {
            prefetch_tile<(Shape::rows >> complex), block_columns, (4 << complex), warp_threads>(
                job.common, unit, lane);
        });
    });
}

template <class Shape>
SHEAF_DEVICE void consume(const MainJob &job, Reader<Shape> reader, float *warp_memory, int column,
                          int lane) {
    float sums[Shape::sums] = {};
    for_each_unit<Shape>(job, [&](const Unit &unit) SHEAF_INLINED {
        const int stages = ((unit.depth << job.complex_shift) + Shape::depth - 1) / Shape::depth;
        if constexpr (Shape::format == Format::split) {
            sum_split(sums, reader, stages, warp_memory, lane);
            unscale(sums, job, unit, column, lane);
        } else if constexpr (Shape::format == Format::tf32) {
            sum_directly<true, true>(sums, reader, stages);
        } else {
            with_constant<0, 4>(
                job.a.along_depth + 2 * job.b.along_depth, [&]<int ways>() SHEAF_INLINED {
                    sum_directly<ways % 2 == 1, ways / 2 == 1>(sums, reader, stages);
                });
        }
        write_sums<Shape>(sums, {warp_memory, lane}, job, unit, column);
    });
}

template <class Shape>
__global__ void __launch_bounds__(main_threads, 1) main_loop(const __grid_constant__ MainJob job) {
    // The swizzle repeats every eight rows, and goes by the address.
    alignas(8 * line_bytes) extern __shared__ unsigned char stages_and_tables[];
    constexpr int tables = main_shared_bytes - consumer_warps * warp_bytes(Shape::format);
    static_assert(StageRing<Shape>::bytes <= tables);
    if (job.common.gate.closed())
        return;

    const StageRing<Shape> ring(shared_address(stages_and_tables));
    const auto thread = static_cast<int>(threadIdx.x);
    const int warp = __shfl_sync(~0U, thread / warp_threads, 0), lane = thread % warp_threads;
    const auto rank = static_cast<int>(blockIdx.x % Shape::cluster);
    ring.initialise(thread, 1, consumer_warps * Shape::cluster);
    publish_barriers();
    sync_cluster(); // no one uses a barrier before it is initialised

    if (warp >= consumer_warps) {
        give_up_registers<40>();
        if (warp == consumer_warps)
            produce<Shape>(job, ring, rank, lane);
    } else {
        take_registers<232>();
        auto *table = reinterpret_cast<float *>(stages_and_tables + tables +
                                                warp * warp_bytes(Shape::format));
        consume<Shape>(job, {ring, warp, lane}, table, rank * block_columns + warp * warp_columns,
                       lane);
    }
    sync_cluster(); // no block leaves while another may arrive at its barriers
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
