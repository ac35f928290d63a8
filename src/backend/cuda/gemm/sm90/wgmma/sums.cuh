// A consumer warpgroup's loop over the stages of a work tile.
#pragma once

#include "backend/cuda/gemm/mixed/split.hpp"
#include "backend/cuda/gemm/sm90/ring.cuh"
#include "backend/cuda/gemm/sm90/wgmma/mma.cuh"
#include "backend/cuda/gemm/sm90/wgmma/tma.cuh"

namespace sheaf::cuda::gemm::wgmma {

// A stage is A's panel, then a TMA box of B for each warpgroup.
template <class Shape>
using StageRing = SmemRing<Shape::stages, (Shape::rows + block_columns) * swizzle_bytes>;

// A warp's position in the ring. It releases each stage one step late, since its wgmma still runs.
template <class Shape>
class StageReader {
public:
    SHEAF_DEVICE StageReader(StageRing<Shape> ring, int warp, int lane)
        : ring_(ring), b_offset_(Shape::rows * swizzle_bytes + warp / 4 * tma_box_bytes),
          lane_(lane) {}

    SHEAF_DEVICE void await() const { ring_.filled().wait(ring_.parity()); }
    [[nodiscard]] SHEAF_DEVICE uint32_t a() const { return ring_.stage(); }
    [[nodiscard]] SHEAF_DEVICE uint32_t b() const { return ring_.stage() + b_offset_; }

    SHEAF_DEVICE void advance() {
        last_ = ring_.emptied();
        ring_.advance();
    }

    // Every block of the cluster writes to the stage, so each gets an arrival.
    SHEAF_DEVICE void release_last(bool wanted) const {
        arrive_in(last_, lane_, wanted && lane_ < Shape::cluster);
    }

private:
    StageRing<Shape> ring_;
    Barrier last_{};
    uint32_t b_offset_;
    int lane_;
};

template <bool a_k_major, bool b_k_major, class Shape, class Sum>
SHEAF_DEVICE void sum_directly(Sum (&sums)[Shape::sums], StageReader<Shape> &reader, int stages) {
#pragma unroll 1
    for (int stage = 0; stage < stages; ++stage) {
        reader.await();
        warpgroup_fence();
        unrolled<0, steps>([&]<int step>() SHEAF_INLINED {
            multiply_async<Shape::format, a_k_major, b_k_major>(sums, reader.a(), step, reader.b(),
                                                                step, step > 0 || stage > 0);
        });
        warpgroup_commit();
        warpgroup_wait<1>();
        reader.release_last(stage > 0);
        reader.advance();
    }
    warpgroup_wait<0>();
    fence_registers(sums);
    reader.release_last(true);
}

// The tensor cores truncate as they add. So after each stage the products of the high parts are
// added outside them, with rounding, while the corrections run. After `span` stages both are added
// to the totals in shared memory, which keeps every chain of sums short.
template <class Shape>
SHEAF_DEVICE void sum_split(float (&sums)[Shape::sums], StageReader<Shape> &reader, int stages,
                            float *warp_memory, int lane) {
    constexpr int span = 16, low = steps / 2, reals = Vec<float>::reals;
    float highs[Shape::sums] = {}, corrections[Shape::sums] = {};
    const auto multiply = [&](float (&into)[Shape::sums], int a_step, int b_step, bool adds)
                              SHEAF_INLINED {
                                  multiply_async<Format::split, true, true>(
                                      into, reader.a(), a_step, reader.b(), b_step, adds);
                              };
    __syncwarp(); // the previous work tile's epilogue has read warp_memory
#pragma unroll 1
    for (int left = stages; left > 0; left -= span) {
#pragma unroll
        for (float &sum : sums)
            sum = 0;
        fence_registers(corrections);
#pragma unroll 1
        for (int stage = 0; stage < min(left, span); ++stage) {
            reader.await();
            fence_registers(highs);
            warpgroup_fence();
            multiply(highs, 0, 0, false);
            multiply(highs, 1, 1, true);
            warpgroup_commit();
            multiply(corrections, 0, low, stage > 0);
            multiply(corrections, low, 0, true);
            multiply(corrections, 1, low + 1, true);
            multiply(corrections, low + 1, 1, true);
            warpgroup_commit();
            warpgroup_wait<1>();
            fence_registers(highs);
            reader.release_last(stage > 0);
            reader.advance();
#pragma unroll
            for (int i = 0; i < Shape::sums; ++i)
                sums[i] += highs[i];
            fence_registers(sums);
        }
        warpgroup_wait<0>();
        fence_registers(corrections);
        reader.release_last(true);
#pragma unroll
        for (int i = 0; i < Shape::sums; i += reals) {
            float *place = warp_memory + i * warp_threads + lane * reals;
            Vec<float> total{};
            if (left < stages)
                load_shared(total, static_cast<uint32_t>(__cvta_generic_to_shared(place)));
#pragma unroll
            for (int at = 0; at < reals; ++at)
                sums[i + at] = total.at[at] +=
                    fma(corrections[i + at], 1 / mixed::low_scale, sums[i + at]);
            if (left > span)
                store_shared(place, total);
        }
    }
}

} // namespace sheaf::cuda::gemm::wgmma
