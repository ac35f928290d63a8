// The tiles for short misaligned runs. The layout is accessed a byte or two at a time, and the
// contiguous side in aligned 16-byte words; the two meet in shared memory.
#pragma once

#include "backend/simt/job.hpp"

namespace sheaf::simt {

template <int width>
class NarrowTile {
public:
    static constexpr uint32_t words = block_threads * narrow_words_per_thread;
    static constexpr uint32_t scratch_bytes = words * width;

    // Tiles follow the alignment of the contiguous side, so the first may begin before the move.
    SHEAF_SHARED NarrowTile(uintptr_t dense, uint32_t length, uint32_t tile)
        : first_(tile * words - static_cast<uint32_t>(dense % 16) / width), length_(length),
          dense_((dense & ~uintptr_t{15}) + uint64_t{tile} * scratch_bytes) {}

    SHEAF_SHARED void read_layout(const Chain &chain, uintptr_t base, Scratch scratch,
                                  uint32_t thread) const {
        Word loaded[narrow_words_per_thread];
        SHEAF_UNROLL
        for (int group = 0; group < narrow_words_per_thread; group += batch) {
            uintptr_t address[batch];
            locate(chain, base, slot(thread, group), address);
            SHEAF_UNROLL
            for (int i = 0; i < batch; ++i)
                loaded[group + i] = load<width>(address[i]);
        }
        SHEAF_UNROLL
        for (int i = 0; i < narrow_words_per_thread; ++i)
            scratch.store<width>(slot(thread, i) * width, loaded[i]);
    }

    SHEAF_SHARED void write_layout(const Chain &chain, uintptr_t base, Scratch scratch,
                                   uint32_t thread) const {
        SHEAF_ROLLED
        for (int group = 0; group < narrow_words_per_thread; group += batch) {
            uintptr_t address[batch];
            locate(chain, base, slot(thread, group), address);
            SHEAF_UNROLL
            for (int i = 0; i < batch; ++i)
                if (inside(slot(thread, group + i)))
                    store<width>(address[i], scratch.load<width>(slot(thread, group + i) * width));
        }
    }

    template <bool writing>
    SHEAF_SHARED void touch_dense(Scratch scratch, uint32_t thread) const {
        if (!inside(0) || !inside(words - 1)) {
            SHEAF_ROLLED
            for (uint32_t word = thread; word < words; word += block_threads)
                if (inside(word))
                    put<writing, width>(scratch, word * width,
                                        get<writing, width>(scratch, word * width));
            return;
        }
        constexpr uint32_t vectors = scratch_bytes / 16 / block_threads;
        Word loaded[vectors];
        SHEAF_UNROLL
        for (uint32_t i = 0; i < vectors; ++i)
            loaded[i] = get<writing, 16>(scratch, (i * block_threads + thread) * 16);
        SHEAF_UNROLL
        for (uint32_t i = 0; i < vectors; ++i)
            put<writing, 16>(scratch, (i * block_threads + thread) * 16, loaded[i]);
    }

private:
    static constexpr int batch = 8; // addresses in registers at once

    SHEAF_SHARED static uint32_t slot(uint32_t thread, int i) {
        return static_cast<uint32_t>(i) * block_threads + thread;
    }

    // A word before the move wraps round to a large number.
    [[nodiscard]] SHEAF_SHARED bool inside(uint32_t word) const { return first_ + word < length_; }

    SHEAF_SHARED void locate(const Chain &chain, uintptr_t base, uint32_t word,
                             uintptr_t (&address)[batch]) const {
        uint32_t index[batch];
        SHEAF_UNROLL
        for (int i = 0; i < batch; ++i)
            index[i] = lesser(first_ + slot(word, i), length_ - 1);
        chain.addresses<true, batch, false>(base, index, address, nullptr);
    }

    template <bool writing, int bytes>
    [[nodiscard]] SHEAF_SHARED Word get(Scratch scratch, uint32_t offset) const {
        return writing ? scratch.load<bytes>(offset) : load<bytes>(dense_ + offset);
    }

    template <bool writing, int bytes>
    SHEAF_SHARED void put(Scratch scratch, uint32_t offset, Word word) const {
        writing ? store<bytes>(dense_ + offset, word) : scratch.store<bytes>(offset, word);
    }

    uint32_t first_;
    uint32_t length_;
    uintptr_t dense_;
};

template <int width, class Block>
SHEAF_SHARED void gather_narrow(const WordJob<Chain> &job, const Buffers &buffers, uint32_t tile,
                                const Block &block) {
    const NarrowTile<width> own(buffers.dst, job.length, tile);
    for (const uint32_t thread : block)
        own.read_layout(job.src, buffers.src, block.scratch(), thread);
    block.sync(); // a 16-byte word holds the loads of many threads
    for (const uint32_t thread : block)
        own.template touch_dense<true>(block.scratch(), thread);
}

template <int width, class Block>
SHEAF_SHARED void scatter_narrow(const WordJob<Chain> &job, const Buffers &buffers, uint32_t tile,
                                 const Block &block) {
    const NarrowTile<width> own(buffers.src, job.length, tile);
    for (const uint32_t thread : block)
        own.template touch_dense<false>(block.scratch(), thread);
    block.sync(); // many threads store from one thread's 16-byte word
    for (const uint32_t thread : block)
        own.write_layout(job.dst, buffers.dst, block.scratch(), thread);
}

} // namespace sheaf::simt
