// The tile for any permutation of axes. Like the transposing tile it turns a patch in shared
// memory, but each side of the patch may span several axes, and an element several words. So it
// first lists the offsets of the patch's rows and columns.
#pragma once

#include "backend/simt/combine.hpp"
#include "backend/simt/patch.hpp"

namespace sheaf::simt {

template <int width>
class PermuteTile {
    static constexpr uint32_t src_offsets_at = PermuteJob::tile_bytes,
                              dst_offsets_at = src_offsets_at + 8 * PermuteJob::most_lines;

public:
    static constexpr uint32_t scratch_bytes = dst_offsets_at + 8 * PermuteJob::most_lines;

    SHEAF_HOST_DEVICE PermuteTile(const PermuteJob &job, uint32_t tile)
        : job_(job), patch_(job, tile) {}

    // The lines along the source come first.
    SHEAF_HOST_DEVICE void list_offsets(Scratch scratch, uint32_t thread) const {
        SHEAF_ROLLED
        for (uint32_t line = thread; line < src_length_ + dst_length_; line += block_threads) {
            const bool along_src = line < src_length_;
            const PermuteJob::Group &group = along_src ? job_.along_src : job_.along_dst;
            Patch::Offsets offsets;
            offsets.advance(group, along_src ? patch_.along_src.first + line
                                             : patch_.along_dst.first + line - src_length_);
            scratch.store<8>(src_offsets_at + 8 * line, word_of(offsets.src));
            scratch.store<8>(dst_offsets_at + 8 * line, word_of(offsets.dst));
        }
    }

    SHEAF_HOST_DEVICE void read(uintptr_t src, Scratch scratch, uint32_t thread) const {
        constexpr int n = 4;
        for_each_column<true, n>(
            src, scratch, thread, [&](const Column &column) SHEAF_INLINE_LAMBDA {
                uintptr_t addresses[n] = {};
                column.template for_each_row<n>([&](uint32_t i) SHEAF_INLINE_LAMBDA {
                    addresses[i] = column.address(i, scratch);
                });
                column.template for_each_row<n>([&](uint32_t i) SHEAF_INLINE_LAMBDA {
                    scratch.fetch<width>(column.place + i * column.place_step, addresses[i]);
                });
            });
    }

    template <bool accumulates>
    SHEAF_HOST_DEVICE void write(uintptr_t dst, Scratch scratch, uint32_t thread) const {
        constexpr int n = width == 16 ? 4 : 8;
        for_each_column<false, n>(
            dst, scratch, thread, [&](const Column &column) SHEAF_INLINE_LAMBDA {
                Word words[n], targets[n];
                uintptr_t addresses[n] = {};
                column.template for_each_row<n>([&](uint32_t i) SHEAF_INLINE_LAMBDA {
                    addresses[i] = column.address(i, scratch);
                    if constexpr (accumulates)
                        targets[i] = load<width>(addresses[i]);
                    words[i] = scratch.load<width>(column.place + i * column.place_step);
                });
                if constexpr (accumulates)
                    combine_words<width>(targets, words, job_.operation);
                column.template for_each_row<n>(
                    [&](uint32_t i) SHEAF_INLINE_LAMBDA { store<width>(addresses[i], words[i]); });
            });
    }

private:
    // A thread's words in one column of a side, from some row on. Places are in shared memory.
    struct Column {
        uintptr_t base;
        uint32_t offset_place, offset_step, offsets_end;
        uint32_t place, place_step;

        [[nodiscard]] SHEAF_HOST_DEVICE uintptr_t address(uint32_t i, Scratch scratch) const {
            return base + static_cast<uint64_t>(
                              number_of(scratch.load<8>(offset_place + i * offset_step)));
        }

        template <int n, class Visit>
        SHEAF_HOST_DEVICE void for_each_row(const Visit &visit) const {
            SHEAF_UNROLL
            for (uint32_t i = 0; i < n; ++i)
                if (offset_place + i * offset_step < offsets_end)
                    visit(i);
        }
    };

    // Each visit has up to n rows.
    template <bool of_src, uint32_t n, class Visit>
    SHEAF_HOST_DEVICE void for_each_column(uintptr_t base, Scratch scratch, uint32_t thread,
                                           const Visit &visit) const {
        const PermuteJob::Group &own = of_src ? job_.along_src : job_.along_dst;
        const uint32_t first_row = own.lanes.proper_quotient(thread), words = job_.words.divisor;
        // Rows of an odd length spread a column over the banks.
        const uint32_t element_bytes = words * width,
                       pitch = (job_.along_src.side | 1) * element_bytes;
        const uint32_t column_step = of_src ? element_bytes : pitch,
                       row_step = of_src ? pitch : element_bytes;
        const uint32_t columns_at = of_src ? src_offsets_at : dst_offsets_at + 8 * src_length_,
                       rows_at = of_src ? src_offsets_at + 8 * src_length_ : dst_offsets_at;
        const uint32_t end =
            first_row < own.rows ? (of_src ? src_length_ : dst_length_) * words : 0;
        SHEAF_ROLLED
        for (uint32_t word = thread - first_row * own.lanes.divisor; word < end;
             word += own.lanes.divisor) {
            const uint32_t element = job_.words.quotient(word),
                           within = (word - element * words) * width;
            Column column{
                base + within +
                    static_cast<uint64_t>(number_of(scratch.load<8>(columns_at + 8 * element))),
                rows_at + 8 * first_row,
                8 * own.rows,
                rows_at + 8 * (of_src ? dst_length_ : src_length_),
                within + element * column_step + first_row * row_step,
                own.rows * row_step};
            SHEAF_ROLLED
            for (; column.offset_place < column.offsets_end;
                 column.offset_place += n * column.offset_step,
                 column.place += n * column.place_step)
                visit(column);
        }
    }

    const PermuteJob &job_;
    Patch patch_;
    uint32_t src_length_ = patch_.along_src.length, dst_length_ = patch_.along_dst.length;
};

template <int width, bool accumulates, class Block>
SHEAF_HOST_DEVICE void permute(const PermuteJob &job, const Buffers &buffers, uint32_t tile,
                               const Block &block) {
    const PermuteTile<width> own(job, tile);
    for (const uint32_t thread : block)
        own.list_offsets(block.scratch(), thread);
    block.sync(); // every thread reads the offsets
    for (const uint32_t thread : block)
        own.read(buffers.src, block.scratch(), thread);
    await_fetches();
    block.sync(); // a row of the destination holds the loads of many threads
    for (const uint32_t thread : block)
        own.template write<accumulates>(buffers.dst, block.scratch(), thread);
}

} // namespace sheaf::simt
