// The body of the persistent wgmma kernels. One producer warp of each block issues TMA loads into a
// ring, and two consumer warpgroups multiply the stages that have arrived.
#pragma once

#include "backend/cuda/gemm/common/epilogue.cuh"
#include "backend/cuda/gemm/sm90/wgmma/sums.cuh"

namespace sheaf::cuda::gemm::wgmma {

// A tile, in reals, as the constants that device code may name.
template <Format of, size_t index>
class ShapeOf {
    static constexpr Tile tile = real_tiles[static_cast<size_t>(of)][index];

public:
    static constexpr Format format = of;
    static constexpr int rows = tile.rows, columns = tile.columns, k = tile.k;
    static constexpr int stages = tile.stages, cluster = tile.cluster;
    static constexpr int sums = rows * warp_columns / warp_threads;
    static constexpr bool may_be_complex = number_bytes(of) == sizeof(float);
};

struct WorkTileRange {
    uint32_t first, end;
};

// Calls visit(work) for each work tile of this block's cluster.
template <class Shape, class Visit>
SHEAF_DEVICE void for_each_work_tile(const MainLoopParams &params, WorkTileRange work_tiles,
                                     const Visit &visit) {
    const TileScheduler &scheduler = params.common.scheduler;
#pragma unroll 1
    for (uint32_t index = work_tiles.first + blockIdx.x / Shape::cluster; index < work_tiles.end;
         index += gridDim.x / Shape::cluster)
        visit(scheduler.work_tile(index, Shape::rows >> params.complex_shift, Shape::columns));
}

template <class Shape>
SHEAF_DEVICE void produce(const MainLoopParams &params, WorkTileRange work_tiles,
                          StageRing<Shape> ring, int rank, int lane) {
    constexpr int own_tma_boxes = Shape::rows / tma_box_mn / Shape::cluster;
    const int shift = params.complex_shift;
    for_each_work_tile<Shape>(params, work_tiles, [&](WorkTile work) SHEAF_INLINED {
        work.column += rank * block_columns;
        const int row = static_cast<int>(work.row) << shift, column = static_cast<int>(work.column);
        const int end = (work.first_k + work.k) << shift;
#pragma unroll 1
        for (int k_index = work.first_k << shift; k_index < end; k_index += Shape::k) {
            // Planes of bytes are stored as a batch of stages.
            constexpr bool by_stages = Shape::format == Format::int8;
            const auto matrix = static_cast<int>(
                by_stages ? (work.matrix * work.k + k_index) / Shape::k : work.matrix);
            const int along_k = by_stages ? 0 : k_index;
            ring.emptied().wait(ring.parity() ^ 1);
            if (lane == 0) {
                expect_bytes(ring.filled(), StageRing<Shape>::stage_bytes);
#pragma unroll
                for (int own = 0; own < own_tma_boxes; ++own) {
                    const int tma_box = rank * own_tma_boxes + own;
                    tma_load<Shape::cluster>(ring.stage() + tma_box * tma_box_bytes, params.a,
                                             row + tma_box * tma_box_mn, along_k, matrix,
                                             ring.filled());
                }
#pragma unroll
                for (int tma_box = 0; tma_box < block_columns / tma_box_mn; ++tma_box)
                    tma_load<1>(
                        ring.stage() + Shape::rows * swizzle_bytes + tma_box * tma_box_bytes,
                        params.b, column + tma_box * tma_box_mn, along_k, matrix, ring.filled());
            }
            __syncwarp(); // no lane falls a phase behind
            ring.advance();
        }
        with_constant<0, Shape::may_be_complex ? 2 : 1>(shift, [&]<int complex>() SHEAF_INLINED {
            prefetch_tile<(Shape::rows >> complex), block_columns, (4 << complex), warp_threads>(
                params.common, work, lane);
        });
    });
}

// Each consumer warp calls consume(reader, its own memory, its first column in a work tile, lane).
template <class Shape, class Consume>
SHEAF_DEVICE void run_pipeline(const MainLoopParams &params, WorkTileRange work_tiles,
                               const Consume &consume) {
    // The swizzle depends on the address, and repeats every eight rows.
    alignas(8 * swizzle_bytes) extern __shared__ unsigned char stages_and_buffers[];
    constexpr int buffers = main_shared_bytes - consumer_warps * warp_bytes(Shape::format);
    static_assert(StageRing<Shape>::bytes <= buffers);

    const StageRing<Shape> ring(shared_address(stages_and_buffers));
    const auto thread = static_cast<int>(threadIdx.x);
    const int warp = __shfl_sync(~0U, thread / warp_threads, 0), lane = thread % warp_threads;
    const auto rank = static_cast<int>(blockIdx.x % Shape::cluster);
    ring.initialise(thread, 1, consumer_warps * Shape::cluster);
    publish_barriers();
    sync_cluster(); // no one uses a barrier before it is initialised

    if (warp >= consumer_warps) {
        give_up_registers<40>();
        if (warp == consumer_warps)
            produce<Shape>(params, work_tiles, ring, rank, lane);
    } else {
        take_registers<232>();
        auto *buffer = reinterpret_cast<float *>(stages_and_buffers + buffers +
                                                 warp * warp_bytes(Shape::format));
        consume(StageReader<Shape>(ring, warp, lane), buffer,
                rank * block_columns + warp * warp_columns, lane);
    }
    sync_cluster(); // no block leaves while another may arrive at its barriers
}

} // namespace sheaf::cuda::gemm::wgmma
