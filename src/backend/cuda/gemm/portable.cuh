// The kernel for every architecture. Each stage waits in registers while the last is multiplied.
#pragma once

#include "backend/cuda/gemm/epilogue.cuh"
#include "backend/cuda/gemm/fma_math.cuh"
#include "backend/floats.hpp"

namespace sheaf::cuda::gemm {

struct Float16 {
    uint16_t bits;
    SHEAF_DEVICE explicit operator float() const { return from_float16(bits); }
};

struct Bfloat16 {
    uint16_t bits;
    SHEAF_DEVICE explicit operator float() const { return from_bfloat16(bits); }
};

// A thread's elements of one factor's panel, on their way to shared memory.
template <class Shape, class Stored, int lines>
class Carrier {
    using Real = typename Shape::Real;
    static constexpr int count = lines * Shape::depth / Shape::threads;
    static_assert(Shape::threads % lines == 0 && Shape::threads % Shape::depth == 0);

public:
    SHEAF_DEVICE Carrier(const Factor &factor, const Unit &unit, int64_t first_line,
                         int64_t all_lines, int thread)
        : line_(factor.along_depth ? thread / Shape::depth : thread % lines),
          deep_(factor.along_depth ? thread % Shape::depth : thread / lines),
          line_step_(factor.along_depth ? Shape::threads / Shape::depth : 0),
          depth_step_(factor.along_depth ? 0 : Shape::threads / lines),
          window_(factor, unit, first_line, all_lines) {
        window_.from += line_ * factor.line_stride + deep_ * factor.depth_stride;
    }

    // `left` is the depth that the unit has yet to read.
    SHEAF_DEVICE void fetch(const Factor &factor, int left) {
        const int64_t step = line_step_ * factor.line_stride + depth_step_ * factor.depth_stride;
#pragma unroll
        for (int i = 0; i < count; ++i) {
            const bool valid =
                line_ + i * line_step_ < window_.valid_lines && deep_ + i * depth_step_ < left;
#pragma unroll
            for (int part = 0; part < Shape::parts; ++part)
                held_[i][part] =
                    valid ? reinterpret_cast<const Stored *>(window_.from + i * step)[part]
                          : Stored{};
        }
        window_.from += Shape::depth * factor.depth_stride;
    }

    SHEAF_DEVICE void skip(const Factor &factor, int depth) {
        window_.from += depth * factor.depth_stride;
    }

    SHEAF_DEVICE void deliver(const Factor &factor, unsigned char *panel) const {
#pragma unroll
        for (int i = 0; i < count; ++i) {
            auto *to = reinterpret_cast<Real *>(panel + (line_ + i * line_step_) * Shape::element +
                                                (deep_ + i * depth_step_) *
                                                    Panel<Shape, lines>::across_pitch);
            to[0] = static_cast<Real>(held_[i][0]);
            if constexpr (Shape::parts == 2)
                to[1] = factor.conjugate ? -held_[i][1] : held_[i][1];
        }
    }

private:
    int line_, deep_, line_step_, depth_step_;
    typename Panel<Shape, lines>::Window window_;
    Stored held_[count][Shape::parts];
};

template <class Shape, class Stored = typename Shape::Real>
__global__ void __launch_bounds__(Shape::threads, Shape::blocks)
    portable(const __grid_constant__ Job<typename Shape::Real> job) {
    constexpr int a_bytes = Panel<Shape, Shape::rows>::bytes;
    alignas(vector_bytes)
        __shared__ unsigned char stage[a_bytes + Panel<Shape, Shape::columns>::bytes];
    if (job.gate.closed())
        return;
    const auto thread = static_cast<int>(threadIdx.x);
    const Unit unit = job.schedule.unit(blockIdx.x, Shape::rows, Shape::columns);
    Carrier<Shape, Stored, Shape::rows> a(job.a, unit, unit.row, job.schedule.m, thread);
    Carrier<Shape, Stored, Shape::columns> b(job.b, unit, unit.column, job.schedule.n, thread);
    FmaMath<Shape> math({}, {}, thread); // the carriers conjugate
    const auto cursor = math.start(shared_address(stage));
    math.clear();

    a.fetch(job.a, unit.depth);
    b.fetch(job.b, unit.depth);
#pragma unroll 1
    for (int left = unit.depth; left > 0; left -= Shape::depth) {
        a.deliver(job.a, stage);
        b.deliver(job.b, stage + a_bytes);
        __syncthreads(); // the stage is whole
        a.fetch(job.a, left - Shape::depth);
        b.fetch(job.b, left - Shape::depth);
        unrolled<0, Shape::depth>([&]<int deep>() SHEAF_INLINED {
            typename FmaMath<Shape>::Slice slice;
            math.load(slice, cursor, deep);
            math.multiply(slice);
        });
        __syncthreads(); // no one reads the stage any more
    }
    write_unit<Shape>(math, job, unit, thread);
}

} // namespace sheaf::cuda::gemm
