// The kernel for Ampere and later chips. A block takes one work tile. Every warp multiplies one
// stage while its copies of the next ones are under way.
#pragma once

#include "backend/cuda/gemm/common/epilogue.cuh"
#include "backend/cuda/gemm/sm80/stage_loader.cuh"

namespace sheaf::cuda::gemm {

// Divides a stage into steps. Each step's fragment is loaded while the one before is multiplied.
template <class Shape, class Math>
class DoubleBuffered : public Math {
public:
    static constexpr int steps = Shape::k / Math::fragment_k;
    static_assert(steps % 2 == 0);
    static constexpr bool needs_all_registers = false;

    SHEAF_DEVICE DoubleBuffered(const OperandView &a, const OperandView &b, int thread)
        : Math(a, b, thread) {}

    template <int step, bool a_k_major, bool b_k_major>
    SHEAF_DEVICE void load_step(SmemCursor cursor) {
        Math::template load<a_k_major, b_k_major>(fragments_[step % 2], cursor,
                                                  step * Math::fragment_k);
    }

    template <int step>
    SHEAF_DEVICE void multiply_step() {
        Math::multiply(fragments_[step % 2]);
    }

private:
    typename Math::Fragment fragments_[2] = {};
};

template <class Shape>
constexpr int multistage_bytes = Shape::stages * StageLoader<Shape>::stage_bytes;

// Whether the copies of a whole stage are spread over some of its steps. That takes a
// loop for each layout of the operands, which small FMA tiles do without.
template <class Shape>
constexpr bool mixes_copies = Shape::tensor_cores || Shape::consumers >= 8;

// A stage's last step is multiplied after the next barrier, which hides the first loads. The first
// time round it multiplies zeros.
template <class Shape, bool a_k_major, bool b_k_major, class Math>
SHEAF_DEVICE void multiply_stages(Math &math, StageLoader<Shape> loader, uint32_t first_stage,
                                  int thread) {
    using Loader = StageLoader<Shape>;
    using OfA = PanelCopier<typename Loader::A, a_k_major, Math::needs_all_registers>;
    using OfB = PanelCopier<typename Loader::B, b_k_major, Math::needs_all_registers>;
    constexpr int steps = Math::steps;
    // Which steps copy is as measured.
    constexpr int parts = Shape::tensor_cores && steps > 4 ? 2 : steps / 2;
    constexpr int first_copying = Shape::tensor_cores ? steps - parts : 0;
    constexpr int ahead = (Shape::stages - 1) * Shape::k, copies = OfA::copies + OfB::copies;
    if constexpr (mixes_copies<Shape>) { // drops the other layouts' copies
        loader.a.k_major = a_k_major;
        loader.b.k_major = b_k_major;
    }
    const uint32_t last_stage = first_stage + (Shape::stages - 1) * Loader::stage_bytes;
    uint32_t reading = first_stage, filling = last_stage, filled = last_stage - Loader::stage_bytes;
    OfA a(loader.a, loader.a_window.from + (ahead - Shape::k) * loader.a.k_stride, filled, 0,
          thread);
    OfB b(loader.b, loader.b_window.from + (ahead - Shape::k) * loader.b.k_stride, filled,
          Loader::A::bytes, thread);
    const int whole_k = mixes_copies<Shape> ? loader.whole_k() : 0;
#pragma unroll 1
    for (int k_index = ahead; k_index < loader.k + ahead; k_index += Shape::k) {
        const bool whole = k_index < whole_k;
        wait_for_groups<Shape::stages - 2>();
        __syncthreads(); // `reading` has landed, and no one reads `filling` any more
        if (!whole)
            loader.fill(filling, k_index, thread);
        const SmemCursor cursor = math.start(reading);
        unrolled<0, steps>([&]<int step>() SHEAF_INLINED {
            math.template load_step<step, a_k_major, b_k_major>(cursor);
            if constexpr (constexpr int part = step - first_copying;
                          mixes_copies<Shape> && part >= 0 && part < parts)
                unrolled<part * copies / parts, (part + 1) * copies / parts>(
                    [&]<int index>() SHEAF_INLINED {
                        if constexpr (index < OfA::copies)
                            a.template copy<index>(whole, filling, filled);
                        else
                            b.template copy<index - OfA::copies>(whole, filling, filled);
                    });
            math.template multiply_step<(step + steps - 1) % steps>();
        });
        commit_copies();
        filled = filling;
        filling = reading;
        reading = reading == last_stage ? first_stage : reading + Loader::stage_bytes;
    }
}

template <class Shape>
SHEAF_DEVICE void fill_first_stages(const StageLoader<Shape> &loader, uint32_t first_stage,
                                    int thread) {
#pragma unroll 1
    for (int stage = 0; stage < Shape::stages - 1; ++stage) {
        loader.fill(first_stage + stage * StageLoader<Shape>::stage_bytes, stage * Shape::k,
                    thread);
        commit_copies();
    }
}

template <class Math>
SHEAF_DEVICE void multiply_last_step(Math &math) {
    math.template multiply_step<Math::steps - 1>();
    __syncthreads(); // the epilogue may write to the stages
}

template <class Shape, class Math>
__global__ void __launch_bounds__(Shape::threads, Shape::blocks)
    multistage(const __grid_constant__ Params<typename Shape::Real> params) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
    (void)params;
    __trap(); // see architecture_for
#else
    if (params.predicate.skips())
        return;
    const auto thread = static_cast<int>(threadIdx.x);
    const TileScheduler &scheduler = params.scheduler;
    const WorkTile work = scheduler.work_tile(blockIdx.x, Shape::rows, Shape::columns);
    const uint32_t first_stage = shared_address(stage_memory());
    StageLoader<Shape> loader(params.a, params.b, work, scheduler.m, scheduler.n);
    fill_first_stages(loader, first_stage, thread);
    prefetch_tile<Shape::rows, Shape::columns, Shape::element, Shape::threads>(params, work,
                                                                               thread);
    DoubleBuffered<Shape, Math> math(params.a, params.b, thread);
    math.clear();
    if constexpr (mixes_copies<Shape>)
        with_constant<0, 4>(params.a.k_major + 2 * params.b.k_major, [&]<int ways>() SHEAF_INLINED {
            multiply_stages<Shape, ways % 2 == 1, ways / 2 == 1>(math, loader, first_stage, thread);
        });
    else
        multiply_stages<Shape, false, false>(math, loader, first_stage, thread);
    multiply_last_step(math);
    write_work_tile<Shape>(math, params,
                           scheduler.work_tile(blockIdx.x, Shape::rows, Shape::columns), thread);
#endif
}

} // namespace sheaf::cuda::gemm
