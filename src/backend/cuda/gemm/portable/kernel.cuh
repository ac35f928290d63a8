// The kernel for every architecture. It loads the next stage into registers while it multiplies the
// current one.
#pragma once

#include "backend/cuda/gemm/common/epilogue.cuh"
#include "backend/cuda/gemm/common/fma_math.cuh"
#include "backend/cuda/gemm/common/halves.cuh"

namespace sheaf::cuda::gemm {

// Copies a thread's part of one operand's panel from global to shared memory, through registers.
template <class Shape, int mn_count>
class TileLoader {
    using Real = typename Shape::Real;
    using Stored = typename Shape::Stored;
    static constexpr int count = mn_count * Shape::k / Shape::threads;
    static_assert(Shape::threads % mn_count == 0 && Shape::threads % Shape::k == 0);

public:
    SHEAF_DEVICE TileLoader(const OperandView &operand, const WorkTile &work, int64_t first_mn,
                            int64_t mn_extent, int thread)
        : mn_(operand.k_major ? thread / Shape::k : thread % mn_count),
          k_index_(operand.k_major ? thread % Shape::k : thread / mn_count),
          mn_step_(operand.k_major ? Shape::threads / Shape::k : 0),
          k_step_(operand.k_major ? 0 : Shape::threads / mn_count),
          window_(operand, work, first_mn, mn_extent) {
        window_.from += mn_ * operand.mn_stride + k_index_ * operand.k_stride;
    }

    // `left` is the k that remains to be read.
    SHEAF_DEVICE void fetch(const OperandView &operand, int left) {
        const int64_t step = mn_step_ * operand.mn_stride + k_step_ * operand.k_stride;
#pragma unroll
        for (int i = 0; i < count; ++i) {
            const bool valid =
                mn_ + i * mn_step_ < window_.valid_mn && k_index_ + i * k_step_ < left;
#pragma unroll
            for (int part = 0; part < Shape::parts; ++part)
                held_[i][part] =
                    valid ? reinterpret_cast<const Stored *>(window_.from + i * step)[part]
                          : Stored{};
        }
        window_.from += Shape::k * operand.k_stride;
    }

    SHEAF_DEVICE void skip(const OperandView &operand, int k) {
        window_.from += k * operand.k_stride;
    }

    SHEAF_DEVICE void store(const OperandView &operand, unsigned char *panel) const {
#pragma unroll
        for (int i = 0; i < count; ++i) {
            auto *to = reinterpret_cast<Real *>(panel + (mn_ + i * mn_step_) * Shape::element +
                                                (k_index_ + i * k_step_) *
                                                    Panel<Shape, mn_count>::mn_major_pitch);
            to[0] = static_cast<Real>(held_[i][0]);
            if constexpr (Shape::parts == 2)
                to[1] = operand.conjugate ? -held_[i][1] : held_[i][1];
        }
    }

private:
    int mn_, k_index_, mn_step_, k_step_;
    typename Panel<Shape, mn_count>::SourceView window_;
    Stored held_[count][Shape::parts];
};

template <class Shape>
__global__ void __launch_bounds__(Shape::threads, Shape::blocks)
    portable(const __grid_constant__ Params<typename Shape::Real> params) {
    constexpr int a_bytes = Panel<Shape, Shape::rows>::bytes;
    alignas(vector_bytes)
        __shared__ unsigned char stage[a_bytes + Panel<Shape, Shape::columns>::bytes];
    await_earlier_kernel();
    if (params.predicate.skips())
        return;
    const auto thread = static_cast<int>(threadIdx.x);
    const WorkTile work = params.scheduler.work_tile(blockIdx.x, Shape::rows, Shape::columns);
    TileLoader<Shape, Shape::rows> a(params.a, work, work.row, params.scheduler.m, thread);
    TileLoader<Shape, Shape::columns> b(params.b, work, work.column, params.scheduler.n, thread);
    FmaMath<Shape> math({}, {}, thread); // the loaders conjugate
    const auto cursor = math.start(shared_address(stage));
    math.clear();

    a.fetch(params.a, work.k);
    b.fetch(params.b, work.k);
#pragma unroll 1
    for (int left = work.k; left > 0; left -= Shape::k) {
        a.store(params.a, stage);
        b.store(params.b, stage + a_bytes);
        __syncthreads(); // the stage is complete
        a.fetch(params.a, left - Shape::k);
        b.fetch(params.b, left - Shape::k);
        unrolled<0, Shape::k>([&]<int k_index>() SHEAF_INLINED {
            typename FmaMath<Shape>::Fragment fragment;
            math.load(fragment, cursor, k_index);
            math.multiply(fragment);
        });
        __syncthreads(); // no one reads the stage any more
    }
    write_work_tile<Shape>(math, params, work, thread);
}

} // namespace sheaf::cuda::gemm
