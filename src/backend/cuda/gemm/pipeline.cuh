// Hopper's kernel. A block stays for many units. Its producer warps copy stages into a ring, and
// run ahead into the next unit while its consumer warps multiply and write.
#pragma once

#include "backend/cuda/gemm/epilogue.cuh"
#include "backend/cuda/gemm/panel.cuh"
#include "backend/cuda/gemm/ring.cuh"

namespace sheaf::cuda::gemm {

template <class Shape>
using PanelRing =
    Ring<Shape::stages, Panel<Shape, Shape::rows>::bytes + Panel<Shape, Shape::columns>::bytes>;

template <class Shape>
SHEAF_DEVICE void produce(const Job<typename Shape::Real> &job, PanelRing<Shape> ring, int thread) {
    using A = Panel<Shape, Shape::rows>;
    using B = Panel<Shape, Shape::columns>;
    constexpr int warning_depth = 3 * Shape::depth;
    const Schedule &schedule = job.schedule;
    for (uint32_t index = blockIdx.x; index < schedule.units; index += gridDim.x) {
        const Unit unit = schedule.unit(index, Shape::rows, Shape::columns);
        typename A::Window a(job.a, unit, unit.row, schedule.m);
        typename B::Window b(job.b, unit, unit.column, schedule.n);
#pragma unroll 1
        for (int left = unit.depth; left > 0; left -= Shape::depth) {
            a.valid_depth = b.valid_depth = min(left, Shape::depth);
            ring.emptied().wait(ring.parity() ^ 1);
            A::fill(ring.stage(), job.a, a, thread);
            B::fill(ring.stage() + A::bytes, job.b, b, thread);
            ring.filled().arrive_after_copies();
            ring.advance();
            if (left == lesser(unit.depth, (unit.depth - 1) % Shape::depth + 1 + warning_depth))
                prefetch_tile<Shape::rows, Shape::columns, Shape::element,
                              Shape::producers * warp_threads>(job, unit, thread);
            a.from += Shape::depth * job.a.depth_stride;
            b.from += Shape::depth * job.b.depth_stride;
        }
    }
    wait_for_copies();
}

// For the tensor cores, where the other warp of a scheduler hides this one's loads.
template <class Shape, bool a_along, bool b_along, class Math>
SHEAF_DEVICE void multiply_stages(Math &math, PanelRing<Shape> &ring, int depth) {
#pragma unroll 1
    for (; depth > 0; depth -= Shape::depth) {
        ring.filled().wait(ring.parity());
        const Cursor cursor = math.start(ring.stage());
        unrolled<0, Shape::depth / Math::slice_depth>([&]<int slice>() SHEAF_INLINED {
            constexpr int deep = slice * Math::slice_depth;
            if (deep < Shape::turn || deep / Shape::turn * Shape::turn < depth)
                math.template multiply<a_along, b_along>(cursor, deep);
        });
        ring.release();
    }
}

// Each slice is read from shared memory while the one before it is multiplied, across stages too.
template <class Shape, class Math>
SHEAF_DEVICE void multiply_stages_reading_ahead(Math &math, PanelRing<Shape> &ring, int depth) {
    static_assert(Shape::turn % 2 == 0);
    typename Math::Slice slices[2];
    ring.filled().wait(ring.parity());
    Cursor cursor = math.start(ring.stage());
    math.load(slices[0], cursor, 0);
#pragma unroll 1
    for (int left = min(depth, Shape::depth);;) {
        unrolled<1, Shape::turn>([&]<int deep>() SHEAF_INLINED {
            math.load(slices[deep % 2], cursor, deep);
            math.multiply(slices[1 - deep % 2]);
        });
        math.advance(cursor, Shape::turn);
        left -= Shape::turn;
        if (left <= 0) {
            ring.release();
            depth -= Shape::depth;
            if (depth <= 0)
                break;
            ring.filled().wait(ring.parity());
            cursor = math.start(ring.stage());
            left = min(depth, Shape::depth);
        }
        math.load(slices[0], cursor, 0);
        math.multiply(slices[1]);
    }
    math.multiply(slices[1]);
}

template <class Shape, class Math>
SHEAF_DEVICE void consume(const Job<typename Shape::Real> &job, PanelRing<Shape> ring, int thread) {
    static_assert(Shape::depth % Shape::turn == 0);
    Math math(job.a, job.b, thread);
    for (uint32_t index = blockIdx.x; index < job.schedule.units; index += gridDim.x) {
        math.clear();
        const int depth = job.schedule.unit(index, Shape::rows, Shape::columns).depth;
        if constexpr (Shape::tensor_cores)
            with_constant<0, 4>(
                job.a.along_depth + 2 * job.b.along_depth, [&]<int ways>() SHEAF_INLINED {
                    multiply_stages<Shape, ways % 2 == 1, ways / 2 == 1>(math, ring, depth);
                });
        else
            multiply_stages_reading_ahead<Shape>(math, ring, depth);
        write_unit<Shape>(math, job, job.schedule.unit(index, Shape::rows, Shape::columns), thread);
    }
}

// Elsewhere the kernel is empty, and its bound of one thread tells the host so.
#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
template <class Shape, class Math>
__global__ void __launch_bounds__(1) pipelined(const __grid_constant__ Job<typename Shape::Real>) {}
#else
template <class Shape, class Math>
__global__ void __launch_bounds__(Shape::threads, Shape::blocks)
    pipelined(const __grid_constant__ Job<typename Shape::Real> job) {
    alignas(128) extern __shared__ unsigned char ring_memory[];
    if (job.gate.closed())
        return;
    constexpr int consumer_threads = Shape::consumers * warp_threads;
    const PanelRing<Shape> ring(shared_address(ring_memory));
    const auto thread = static_cast<int>(threadIdx.x);
    ring.initialise(thread, Shape::producers * warp_threads, consumer_threads);
    __syncthreads(); // no one uses a barrier before it is initialised

    // Three warpgroups start with 168 registers a thread, too few beside 128 of sums.
    constexpr bool trades_registers =
        Shape::warp_rows * Shape::warp_columns * Shape::element / (4 * warp_threads) >= 128;
    static_assert(!trades_registers || (Shape::consumers == 8 && Shape::producers == 4));
    if (thread >= consumer_threads) {
        if constexpr (trades_registers)
            give_up_registers<56>();
        produce<Shape>(job, ring, thread - consumer_threads);
    } else {
        if constexpr (trades_registers)
            take_registers<224>();
        consume<Shape, Math>(job, ring, thread);
    }
}
#endif

} // namespace sheaf::cuda::gemm
