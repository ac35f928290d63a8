// FP32 with short sums: the warps of a block take turns at one small tile's depth, and their totals
// are added in pairs.
#pragma once

#include "backend/cuda/gemm/portable.cuh"
#include "backend/cuda/gemm/tiles.hpp"

namespace sheaf::cuda::gemm {

// A warp's slot holds its totals, as a dense tile, and then its stage.
template <class Shape>
struct Slot {
    static constexpr int column_bytes = Shape::rows * Shape::element;
    static constexpr int a_at = Shape::columns * column_bytes;
    static constexpr int b_at = a_at + Panel<Shape, Shape::rows>::bytes;
    static constexpr int bytes = b_at + Panel<Shape, Shape::columns>::bytes;
};

template <class Shape>
SHEAF_DEVICE void add_to_totals(const FmaMath<Shape> &math, unsigned char *slot, bool first) {
    using Math = FmaMath<Shape>;
    unsigned char *mine =
        slot + math.first_row() * Shape::element + math.first_column() * Slot<Shape>::column_bytes;
    unrolled<0, Math::vectors * Math::columns>([&]<int index>() SHEAF_INLINED {
        constexpr int i = index % Math::vectors, j = index / Math::vectors;
        auto *place = reinterpret_cast<float *>(mine + Math::row_offset(i) * Shape::element +
                                                Math::column_offset(j) * Slot<Shape>::column_bytes);
        Vector<float> total{};
        if (!first)
            load_shared(total, static_cast<uint32_t>(__cvta_generic_to_shared(place)));
        add_to(total, math.sum(i, j));
        store_shared(place, total);
    });
}

template <class Shape>
SHEAF_DEVICE void take_turns(const Job<float> &job, Unit unit, unsigned char *slot, int warp,
                             int lane) {
    constexpr int round_depth = fan_warps * Shape::depth, rounds_in_a_sum = 8;
    // Less than one round is shared evenly too.
    const int share = min((unit.depth + fan_warps - 1) / fan_warps, Shape::depth);
    unit.first_depth = warp * share;
    int left = unit.depth - unit.first_depth;
    left = share < Shape::depth ? min(left, share) : left;

    Carrier<Shape, float, Shape::rows> a(job.a, unit, unit.row, job.schedule.m, lane);
    Carrier<Shape, float, Shape::columns> b(job.b, unit, unit.column, job.schedule.n, lane);
    const auto fetch = [&](int depth) SHEAF_INLINED {
        a.fetch(job.a, depth);
        b.fetch(job.b, depth);
        a.skip(job.a, round_depth - Shape::depth);
        b.skip(job.b, round_depth - Shape::depth);
    };
    FmaMath<Shape> math({}, {}, lane); // the carriers conjugate
    const auto cursor = math.start(shared_address(slot + Slot<Shape>::a_at));
    fetch(left);
#pragma unroll 1
    for (bool first = true; first || left > 0; first = false) {
        math.clear();
#pragma unroll 1
        for (int round = 0; round < rounds_in_a_sum && left > 0; ++round) {
            a.deliver(job.a, slot + Slot<Shape>::a_at);
            b.deliver(job.b, slot + Slot<Shape>::b_at);
            __syncwarp(); // the stage is whole
            left -= round_depth;
            if (left > 0)
                fetch(left);
            unrolled<0, Shape::depth>([&]<int deep>() SHEAF_INLINED {
                typename FmaMath<Shape>::Slice slice;
                math.load(slice, cursor, deep);
                math.multiply(slice);
            });
            __syncwarp(); // no one reads the stage any more
        }
        add_to_totals(math, slot, first);
    }
}

// Of the vectors at one place in so many slots.
template <int slots, int slot_bytes>
SHEAF_DEVICE Vector<float> sum_in_pairs(uint32_t first) {
    Vector<float> sum;
    if constexpr (slots == 1) {
        load_shared(sum, first);
    } else {
        sum = sum_in_pairs<slots / 2, slot_bytes>(first);
        add_to(sum, sum_in_pairs<slots / 2, slot_bytes>(first + slots / 2 * slot_bytes));
    }
    return sum;
}

template <class Shape>
__global__ void __launch_bounds__((fan_warps * warp_threads), 1)
    fanned(const __grid_constant__ Job<float> job) {
    alignas(vector_bytes) extern __shared__ unsigned char slots[];
    if (job.gate.closed())
        return;
    const auto thread = static_cast<int>(threadIdx.x);
    const int warp = thread / warp_threads;
    const uint32_t first_slot = shared_address(slots);
    const int first = thread * (vector_bytes / Shape::element);
    const int row = first % Shape::rows, column = first / Shape::rows;
#pragma unroll 1
    for (uint32_t index = blockIdx.x; index < job.schedule.units; index += gridDim.x) {
        const Unit unit = job.schedule.unit(index, Shape::rows, Shape::columns);
        take_turns<Shape>(job, unit, slots + warp * Slot<Shape>::bytes, warp,
                          thread % warp_threads);
        __syncthreads(); // every slot holds its totals
        if (column < Shape::columns && unit.row + row < job.schedule.m &&
            unit.column + column < job.schedule.n)
            update_vector<Shape::parts>(
                job, unit, row, column,
                sum_in_pairs<fan_warps, Slot<Shape>::bytes>(first_slot + thread * vector_bytes));
        __syncthreads(); // no one reads them any more
    }
}

} // namespace sheaf::cuda::gemm
