// Hopper's persistent, warp-specialised kernel. Producer warps copy stages into a ring, and run
// ahead into the next work tile while consumer warps multiply and write.
#pragma once

#include "backend/cuda/gemm/common/epilogue.cuh"
#include "backend/cuda/gemm/common/panel.cuh"
#include "backend/cuda/gemm/sm90/ring.cuh"

namespace sheaf::cuda::gemm {

template <class Shape>
using PanelRing =
    SmemRing<Shape::stages, Panel<Shape, Shape::rows>::bytes + Panel<Shape, Shape::columns>::bytes>;

template <class Shape>
SHEAF_DEVICE void produce(const Params<typename Shape::Real> &params, PanelRing<Shape> ring,
                          int thread) {
    using A = Panel<Shape, Shape::rows>;
    using B = Panel<Shape, Shape::columns>;
    constexpr int prefetch_k = 3 * Shape::k;
    const TileScheduler &scheduler = params.scheduler;
    for (uint32_t index = blockIdx.x; index < scheduler.work_tiles; index += gridDim.x) {
        const WorkTile work = scheduler.work_tile(index, Shape::rows, Shape::columns);
        typename A::SourceView a(params.a, work, work.row, scheduler.m);
        typename B::SourceView b(params.b, work, work.column, scheduler.n);
#pragma unroll 1
        for (int left = work.k; left > 0; left -= Shape::k) {
            a.valid_k = b.valid_k = min(left, Shape::k);
            ring.emptied().wait(ring.parity() ^ 1);
            A::fill(ring.stage(), params.a, a, thread);
            B::fill(ring.stage() + A::bytes, params.b, b, thread);
            if constexpr (A::may_use_registers)
                ring.filled().arrive_after_copies_and_stores();
            else
                ring.filled().arrive_after_copies();
            ring.advance();
            if (left == lesser(work.k, (work.k - 1) % Shape::k + 1 + prefetch_k))
                prefetch_tile<Shape::rows, Shape::columns, Shape::element,
                              Shape::producers * warp_threads>(params, work, thread);
            a.from += Shape::k * params.a.k_stride;
            b.from += Shape::k * params.b.k_stride;
        }
    }
    wait_for_copies();
}

// For the tensor cores, where the other warp of a scheduler hides this one's loads.
template <class Shape, bool a_k_major, bool b_k_major, class Math>
SHEAF_DEVICE void multiply_stages(Math &math, PanelRing<Shape> &ring, int k) {
#pragma unroll 1
    for (; k > 0; k -= Shape::k) {
        ring.filled().wait(ring.parity());
        const SmemCursor cursor = math.start(ring.stage());
        unrolled<0, Shape::k / Math::mma_k>([&]<int step>() SHEAF_INLINED {
            constexpr int k_index = step * Math::mma_k;
            if (k_index < Shape::unroll_k || k_index / Shape::unroll_k * Shape::unroll_k < k)
                math.template multiply<a_k_major, b_k_major>(cursor, k_index);
        });
        ring.release();
    }
}

// Loads each fragment from shared memory while the previous one is multiplied, across stages too.
template <class Shape, class Math>
SHEAF_DEVICE void multiply_stages_reading_ahead(Math &math, PanelRing<Shape> &ring, int k) {
    static_assert(Shape::unroll_k % 2 == 0);
    typename Math::Fragment fragments[2];
    ring.filled().wait(ring.parity());
    SmemCursor cursor = math.start(ring.stage());
    math.load(fragments[0], cursor, 0);
#pragma unroll 1
    for (int left = min(k, Shape::k);;) {
        unrolled<1, Shape::unroll_k>([&]<int k_index>() SHEAF_INLINED {
            math.load(fragments[k_index % 2], cursor, k_index);
            math.multiply(fragments[1 - k_index % 2]);
        });
        math.advance(cursor, Shape::unroll_k);
        left -= Shape::unroll_k;
        if (left <= 0) {
            ring.release();
            k -= Shape::k;
            if (k <= 0)
                break;
            ring.filled().wait(ring.parity());
            cursor = math.start(ring.stage());
            left = min(k, Shape::k);
        }
        math.load(fragments[0], cursor, 0);
        math.multiply(fragments[1]);
    }
    math.multiply(fragments[1]);
}

template <class Shape, class Math>
SHEAF_DEVICE void consume(const Params<typename Shape::Real> &params, PanelRing<Shape> ring,
                          int thread) {
    static_assert(Shape::k % Shape::unroll_k == 0);
    Math math(params.a, params.b, thread);
    for (uint32_t index = blockIdx.x; index < params.scheduler.work_tiles; index += gridDim.x) {
        math.clear();
        const int k = params.scheduler.work_tile(index, Shape::rows, Shape::columns).k;
        if constexpr (Shape::tensor_cores)
            with_constant<0, 4>(
                params.a.k_major + 2 * params.b.k_major, [&]<int ways>() SHEAF_INLINED {
                    multiply_stages<Shape, ways % 2 == 1, ways / 2 == 1>(math, ring, k);
                });
        else
            multiply_stages_reading_ahead<Shape>(math, ring, k);
        write_work_tile<Shape>(
            math, params, params.scheduler.work_tile(index, Shape::rows, Shape::columns), thread);
    }
}

template <class Shape, class Math>
__global__ void __launch_bounds__(Shape::threads, Shape::blocks)
    pipelined(const __grid_constant__ Params<typename Shape::Real> params) {
#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
    (void)params;
    __trap(); // only sm_90a code has the body: see architecture_for
#else
    constexpr int consumer_threads = Shape::consumers * warp_threads;
    const PanelRing<Shape> ring(shared_address(stage_memory()));
    const auto thread = static_cast<int>(threadIdx.x);
    ring.initialise(thread, Shape::producers * warp_threads, consumer_threads);
    __syncthreads(); // no one uses a barrier before it is initialised
    await_earlier_kernel();
    if (params.predicate.skips())
        return;

    // Three warpgroups start with 168 registers a thread, too few beside 128 of sums.
    constexpr bool trades_registers =
        Shape::warp_rows * Shape::warp_columns * Shape::element / (4 * warp_threads) >= 128;
    static_assert(!trades_registers || (Shape::consumers == 8 && Shape::producers == 4));
    if (thread >= consumer_threads) {
        if constexpr (trades_registers)
            give_up_registers<56>();
        produce<Shape>(params, ring, thread - consumer_threads);
    } else {
        if constexpr (trades_registers)
            take_registers<224>();
        consume<Shape, Math>(params, ring, thread);
    }
#endif
}

} // namespace sheaf::cuda::gemm
