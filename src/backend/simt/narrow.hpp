// The tiles for short misaligned runs. The layout is accessed a byte or two at a time, and the
// contiguous side in aligned 16-byte words; the two meet in shared memory.
#pragma once

#include "backend/simt/job.hpp"

namespace sheaf::simt {

template <int width>
class NarrowTile {
public:
    static constexpr uint32_t scratch_bytes = block_threads * narrow_words_per_thread * width;

    // Tiles follow the alignment of the contiguous side, so the first may begin before the move.
    SHEAF_HOST_DEVICE NarrowTile(const NarrowJob &job, uintptr_t dense, uint32_t tile)
        : words_(job.row_words * narrow_words_per_thread),
          first_(tile * words_ - static_cast<uint32_t>(dense % 16) / width),
          length_(job.maps.length),
          dense_((dense & ~uintptr_t{15}) + uint64_t{tile} * words_ * width) {}

    [[nodiscard]] SHEAF_HOST_DEVICE bool whole() const { return inside(0) && inside(words_ - 1); }

    // A thread keeps to one byte of the record, so it needs one address and then only additions.
    SHEAF_HOST_DEVICE void read_records(const NarrowJob &job, uintptr_t base, Scratch scratch,
                                        uint32_t thread) const {
        if (thread >= job.row_words)
            return;
        uintptr_t address = address_of(job.maps.src, base, thread);
        Word loaded[narrow_words_per_thread];
        SHEAF_UNROLL
        for (int row = 0; row < narrow_words_per_thread;
             ++row, address += static_cast<uint64_t>(job.row_stride))
            loaded[row] = load<width>(address);
        SHEAF_UNROLL
        for (uint32_t row = 0; row < narrow_words_per_thread; ++row)
            scratch.store<width>((row * job.row_words + thread) * width, loaded[row]);
    }

    // Four threads share a word, and take a quarter of the rows each.
    SHEAF_HOST_DEVICE void prefetch_records(const NarrowJob &job, uintptr_t base,
                                            uint32_t thread) const {
        constexpr uint32_t sharers = narrow_words_per_thread / batch;
        const uint32_t word = lesser(thread / sharers * sharers, job.row_words - 1);
        uintptr_t address =
            address_of(job.maps.dst, base, thread % sharers * batch * job.row_words + word);
        SHEAF_UNROLL
        for (int row = 0; row < batch; ++row, address += static_cast<uint64_t>(job.row_stride))
            prefetch(address);
    }

    SHEAF_HOST_DEVICE void write_records(const NarrowJob &job, uintptr_t base, Scratch scratch,
                                         uint32_t thread) const {
        if (thread >= job.row_words)
            return;
        uintptr_t address = address_of(job.maps.dst, base, thread);
        SHEAF_UNROLL
        for (uint32_t row = 0; row < narrow_words_per_thread;
             ++row, address += static_cast<uint64_t>(job.row_stride))
            store<width>(address, scratch.load<width>((row * job.row_words + thread) * width));
    }

    SHEAF_HOST_DEVICE void read_layout(const IndexMap &map, uintptr_t base, Scratch scratch,
                                       uint32_t thread) const {
        Word loaded[narrow_words_per_thread];
        SHEAF_UNROLL
        for (int group = 0; group < narrow_words_per_thread; group += batch) {
            IndexMapWalk<batch> src;
            src.template walk<Lookups::own>(map, base, first_ + slot(thread, group), length_,
                                            nullptr);
            SHEAF_UNROLL
            for (int i = 0; i < batch; ++i)
                loaded[group + i] = load<width>(src.address[i]);
        }
        SHEAF_UNROLL
        for (int i = 0; i < narrow_words_per_thread; ++i)
            scratch.store<width>(slot(thread, i) * width, loaded[i]);
    }

    SHEAF_HOST_DEVICE void prefetch_layout(const IndexMap &map, uintptr_t base,
                                           uint32_t thread) const {
        constexpr uint32_t every = narrow_words_per_thread / batch;
        IndexMapWalk<batch, every * block_threads> dst;
        dst.template walk<Lookups::own>(map, base, first_ + every * thread, length_, nullptr);
        SHEAF_UNROLL
        for (int i = 0; i < batch; ++i)
            prefetch(dst.address[i]);
    }

    SHEAF_HOST_DEVICE void write_layout(const IndexMap &map, uintptr_t base, Scratch scratch,
                                        uint32_t thread) const {
        SHEAF_ROLLED
        for (int group = 0; group < narrow_words_per_thread; group += batch) {
            IndexMapWalk<batch> dst;
            dst.template walk<Lookups::own>(map, base, first_ + slot(thread, group), length_,
                                            nullptr);
            SHEAF_UNROLL
            for (int i = 0; i < batch; ++i)
                if (slot(thread, group + i) < words_ && inside(slot(thread, group + i)))
                    store<width>(dst.address[i],
                                 scratch.load<width>(slot(thread, group + i) * width));
        }
    }

    template <bool writing>
    SHEAF_HOST_DEVICE void touch_dense(Scratch scratch, uint32_t thread) const {
        if (!whole()) {
            SHEAF_ROLLED
            for (uint32_t word = thread; word < words_; word += block_threads)
                if (inside(word))
                    put<writing, width>(scratch, word * width,
                                        get<writing, width>(scratch, word * width));
            return;
        }
        constexpr uint32_t vectors = scratch_bytes / 16 / block_threads;
        Word loaded[vectors];
        SHEAF_UNROLL
        for (uint32_t i = 0; i < vectors; ++i)
            if ((i * block_threads + thread) * 16 < words_ * width)
                loaded[i] = get<writing, 16>(scratch, (i * block_threads + thread) * 16);
        SHEAF_UNROLL
        for (uint32_t i = 0; i < vectors; ++i)
            if ((i * block_threads + thread) * 16 < words_ * width)
                put<writing, 16>(scratch, (i * block_threads + thread) * 16, loaded[i]);
    }

private:
    static constexpr int batch = 8; // addresses in registers at once

    [[nodiscard]] SHEAF_HOST_DEVICE uintptr_t address_of(const IndexMap &map, uintptr_t base,
                                                         uint32_t word) const {
        IndexMapWalk<1> walk;
        walk.template walk<Lookups::own>(map, base, first_ + word, length_, nullptr);
        return walk.address[0];
    }

    SHEAF_HOST_DEVICE static uint32_t slot(uint32_t thread, int i) {
        return first_of_thread<narrow_words_per_thread>(thread) +
               static_cast<uint32_t>(i) * warp_threads;
    }

    // A word before the move wraps round to a large number.
    [[nodiscard]] SHEAF_HOST_DEVICE bool inside(uint32_t word) const {
        return first_ + word < length_;
    }

    template <bool writing, int bytes>
    [[nodiscard]] SHEAF_HOST_DEVICE Word get(Scratch scratch, uint32_t offset) const {
        return writing ? scratch.load<bytes>(offset) : load<bytes>(dense_ + offset);
    }

    template <bool writing, int bytes>
    SHEAF_HOST_DEVICE void put(Scratch scratch, uint32_t offset, Word word) const {
        writing ? store<bytes>(dense_ + offset, word) : scratch.store<bytes>(offset, word);
    }

    uint32_t words_;
    uint32_t first_;
    uint32_t length_;
    uintptr_t dense_;
};

template <int width, class Block>
SHEAF_HOST_DEVICE void gather_narrow(const NarrowJob &job, const Buffers &buffers, uint32_t tile,
                                     const Block &block) {
    const NarrowTile<width> own(job, buffers.dst, tile);
    for (const uint32_t thread : block) {
        if (job.periodic && own.whole())
            own.read_records(job, buffers.src, block.scratch(), thread);
        else
            own.read_layout(job.maps.src, buffers.src, block.scratch(), thread);
    }
    block.sync(); // a 16-byte word holds the loads of many threads
    for (const uint32_t thread : block)
        own.template touch_dense<true>(block.scratch(), thread);
}

template <int width, class Block>
SHEAF_HOST_DEVICE void scatter_narrow(const NarrowJob &job, const Buffers &buffers, uint32_t tile,
                                      const Block &block) {
    const NarrowTile<width> own(job, buffers.src, tile);
    const bool periodic = job.periodic && own.whole();
    for (const uint32_t thread : block) {
        if (job.maps.prefetch && periodic)
            own.prefetch_records(job, buffers.dst, thread);
        else if (job.maps.prefetch)
            own.prefetch_layout(job.maps.dst, buffers.dst, thread);
        own.template touch_dense<false>(block.scratch(), thread);
    }
    block.sync(); // many threads store from one thread's 16-byte word
    for (const uint32_t thread : block) {
        if (periodic)
            own.write_records(job, buffers.dst, block.scratch(), thread);
        else
            own.write_layout(job.maps.dst, buffers.dst, block.scratch(), thread);
    }
}

} // namespace sheaf::simt
