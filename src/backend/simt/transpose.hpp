// The tile for nests that are dense along different axes. It is read along the source's and written
// along the destination's, and turned in shared memory.
#pragma once

#include "backend/simt/job.hpp"

namespace sheaf::simt {

template <int width>
class TransposeTile {
public:
    static constexpr int n = transposed_per_thread(width);
    static constexpr uint32_t elements = block_threads * n;
    // One spare word after every 32 elements keeps a column's elements in different banks.
    static constexpr uint32_t padding = width < 4 ? 4 : width;
    static constexpr uint32_t scratch_bytes = elements * width + elements / 32 * padding;

    SHEAF_HOST_DEVICE TransposeTile(const TransposeJob &job, const Buffers &buffers, uint32_t tile)
        : job_(job), src_(buffers.src), dst_(buffers.dst) {
        dst_length_ = enter(job.along_dst, tile);
        src_length_ = enter(job.along_src, tile);
        SHEAF_ROLLED
        for (int depth = 0; depth < job.rank; ++depth)
            advance(take(job.outer[depth].count, tile), job.outer[depth].src_stride,
                    job.outer[depth].dst_stride);
    }

    SHEAF_HOST_DEVICE void read(Scratch scratch, uint32_t thread) const {
        const uint32_t shift = job_.along_src.shift;
        Word words[n];
        SHEAF_UNROLL
        for (uint32_t i = 0; i < n; ++i) {
            const uint32_t a = (i * block_threads + thread) & ((1U << shift) - 1);
            const uint32_t b = (i * block_threads + thread) >> shift;
            if (a < src_length_ && b < dst_length_)
                words[i] = load<width>(src_ + offset(a, job_.along_src.axis.src_stride, b,
                                                     job_.along_dst.axis.src_stride));
        }
        SHEAF_UNROLL
        for (uint32_t i = 0; i < n; ++i) {
            const uint32_t a = (i * block_threads + thread) & ((1U << shift) - 1);
            const uint32_t b = (i * block_threads + thread) >> shift;
            scratch.store<width>(padded(a << job_.along_dst.shift | b), words[i]);
        }
    }

    SHEAF_HOST_DEVICE void write(Scratch scratch, uint32_t thread) const {
        const uint32_t shift = job_.along_dst.shift;
        SHEAF_UNROLL
        for (uint32_t i = 0; i < n; ++i) {
            const uint32_t element = i * block_threads + thread;
            const uint32_t a = element >> shift;
            const uint32_t b = element & ((1U << shift) - 1);
            const Word word = scratch.load<width>(padded(element));
            if (a < src_length_ && b < dst_length_)
                store<width>(dst_ + offset(b, job_.along_dst.axis.dst_stride, a,
                                           job_.along_src.axis.dst_stride),
                             word);
        }
    }

private:
    SHEAF_HOST_DEVICE static uint32_t padded(uint32_t element) {
        return element * width + element / 32 * padding;
    }

    // The dense stride is plus or minus the width, so 32 bits do for its product.
    SHEAF_HOST_DEVICE static uint64_t offset(uint32_t dense, int64_t dense_stride, uint32_t across,
                                             int64_t stride) {
        return static_cast<uint64_t>(static_cast<int32_t>(dense) *
                                     static_cast<int32_t>(dense_stride)) +
               across * static_cast<uint64_t>(stride);
    }

    SHEAF_HOST_DEVICE static uint32_t take(const Divider<uint32_t> &count, uint32_t &tile) {
        const uint32_t whole = tile;
        tile = count.quotient(whole);
        return whole - tile * count.divisor;
    }

    SHEAF_HOST_DEVICE void advance(int64_t steps, int64_t src_stride, int64_t dst_stride) {
        src_ += static_cast<uint64_t>(steps * src_stride);
        dst_ += static_cast<uint64_t>(steps * dst_stride);
    }

    // Moves to this tile along one axis, and returns its length there.
    SHEAF_HOST_DEVICE uint32_t enter(const TransposeJob::Tiled &tiled, uint32_t &tile) {
        const int64_t first = int64_t{take(tiled.tiles, tile)} << tiled.shift;
        advance(first, tiled.axis.src_stride, tiled.axis.dst_stride);
        return static_cast<uint32_t>(lesser(tiled.axis.count - first, int64_t{1} << tiled.shift));
    }

    const TransposeJob &job_;
    uintptr_t src_, dst_;
    uint32_t src_length_ = 0, dst_length_ = 0;
};

template <int width, class Block>
SHEAF_HOST_DEVICE void transpose(const TransposeJob &job, const Buffers &buffers, uint32_t tile,
                                 const Block &block) {
    const TransposeTile<width> own(job, buffers, tile);
    for (const uint32_t thread : block)
        own.read(block.scratch(), thread);
    block.sync(); // a row of the destination holds the loads of many threads
    for (const uint32_t thread : block)
        own.write(block.scratch(), thread);
}

} // namespace sheaf::simt
