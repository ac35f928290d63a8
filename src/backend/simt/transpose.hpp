// The tile for nests that are dense along different axes. It is read along the source's and written
// along the destination's, and turned in shared memory.
#pragma once

#include "backend/simt/job.hpp"

#include <bit>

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
        const Walk walk(thread, job_.along_src.shift, src_length_, dst_length_, src_,
                        job_.along_src.axis.src_stride, job_.along_dst.axis.src_stride);
        Word words[n];
        SHEAF_UNROLL
        for (uint32_t i = 0; i < n; ++i)
            if (walk.has(i))
                words[i] = load<width>(walk.address[i]);
        const Sequence<uint32_t> turned(thread, 0, [&](uint32_t element) {
            const uint32_t shift = job_.along_src.shift;
            return padded((element & ((1U << shift) - 1)) << job_.along_dst.shift |
                          element >> shift);
        });
        SHEAF_UNROLL
        for (uint32_t i = 0; i < n; ++i)
            scratch.store<width>(turned[i], words[i]);
    }

    SHEAF_HOST_DEVICE void write(Scratch scratch, uint32_t thread) const {
        const Walk walk(thread, job_.along_dst.shift, dst_length_, src_length_, dst_,
                        job_.along_dst.axis.dst_stride, job_.along_src.axis.dst_stride);
        SHEAF_UNROLL
        for (uint32_t i = 0; i < n; ++i) {
            const Word word = scratch.load<width>(padded(thread) + padded(i * block_threads));
            if (walk.has(i))
                store<width>(walk.address[i], word);
        }
    }

private:
    // first + f(element), for each element i * block_threads + thread. All sizes are powers of two,
    // so f is a sum over the element's bits, and each value takes one addition.
    template <class Value>
    class Sequence {
    public:
        template <class Function>
        SHEAF_HOST_DEVICE Sequence(uint32_t thread, Value first, const Function &f)
            : first_(first + f(thread)) {
            SHEAF_UNROLL
            for (int bit = 0; bit < bits; ++bit)
                of_bit_[bit] = f(block_threads << bit);
        }

        SHEAF_HOST_DEVICE Value operator[](uint32_t i) const {
            Value value = first_;
            SHEAF_UNROLL
            for (int bit = bits - 1; bit >= 0; --bit)
                if ((i >> bit & 1) != 0)
                    value += of_bit_[bit];
            return value;
        }

    private:
        static constexpr int bits = std::countr_zero(static_cast<unsigned>(n));

        Value first_, of_bit_[bits];
    };

    // A thread's elements on one side, whose dense axis has 2^shift elements in a tile.
    struct Walk {
        SHEAF_HOST_DEVICE Walk(uint32_t thread, uint32_t shift, uint32_t dense_length,
                               uint32_t other_length, uintptr_t base, int64_t dense_stride,
                               int64_t stride)
            : address(thread, base,
                      [&](uint32_t element) {
                          return offset(element & ((1U << shift) - 1), dense_stride,
                                        element >> shift, stride);
                      }),
              // Each half counts along one axis, and sets its top bit at the tile's length.
              past(thread, past_bits - (dense_length | other_length << 16), [&](uint32_t element) {
                  return (element & ((1U << shift) - 1)) | element >> shift << 16;
              }) {}

        [[nodiscard]] SHEAF_HOST_DEVICE bool has(uint32_t i) const {
            return (past[i] & past_bits) == 0;
        }

        static constexpr uint32_t past_bits = 0x80008000;
        Sequence<uint64_t> address;
        Sequence<uint32_t> past;
    };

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
