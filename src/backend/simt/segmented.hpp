// The tile that works run by run. Its packed bytes pass through shared memory, so each side is
// moved on its own. The threads first list a side's runs, and mark in a bit mask where they begin.
// A word then finds its run by counting bits.
//
// A width of 1 stands for misaligned runs. Their aligned 4-byte words are moved whole, and the few
// bytes at their ends one by one.
#pragma once

#include "backend/simt/combine.hpp"

namespace sheaf::simt {

template <int width>
class SegmentedTile {
    static constexpr uint32_t word = width < 4 ? 4 : width, capacity = SegmentedJob::listed_runs;
    static constexpr uint32_t mask_bytes = 32 * width; // that a mask covers
    static constexpr uint32_t row_bytes = block_threads * word;

    // A run's entry is the address that byte 0 of the tile would have, and its range of whole
    // words. A mask comes with the number of the run in which it begins.
    static constexpr uint32_t entries_at = SegmentedJob::most_tile_bytes,
                              masks_at = entries_at + 16 * capacity,
                              begins_at = masks_at + SegmentedJob::most_tile_bytes / mask_bytes * 8;

public:
    static constexpr uint32_t scratch_bytes = begins_at + 2 * (capacity + 1);

    // Tiles follow the alignment of a dense side, so the first may begin before the move.
    SHEAF_HOST_DEVICE SegmentedTile(const SegmentedJob &job, const Buffers &buffers, uint32_t tile)
        : job_(job) {
        const auto phase =
            static_cast<uint32_t>(job.src.of == Segments::Of::dense   ? buffers.src % 16
                                  : job.dst.of == Segments::Of::dense ? buffers.dst % 16
                                                                      : 0);
        first_ = tile * (job.tile_bytes / width) - phase / width;
        begin_ = tile == 0 ? phase : 0;
        end_ = lesser(job.maps.length - first_, job.tile_bytes / width) * width;
    }

    template <bool writing, bool accumulates, class Block>
    SHEAF_HOST_DEVICE void move_side(uintptr_t base, const Block &block) const {
        const Segments &side = writing ? job_.dst : job_.src;
        const IndexMap &map = writing ? job_.maps.dst : job_.maps.src;
        if (!accumulates && side.of == Segments::Of::dense) {
            if (writing) {
                await_fetches();
                block.sync(); // a 16-byte word holds the loads of many threads
            }
            for (const uint32_t thread : block)
                move_dense<writing>(base, block.scratch(), thread);
            return;
        }
        const uint32_t first_run = run_near(side, map.first + first_ + begin_ / width, false),
                       end_run = run_near(side, map.first + first_ + end_ / width - 1, true) + 1;
        SHEAF_ROLLED
        for (uint32_t run = first_run; run < end_run; run += capacity) {
            const uint32_t runs = lesser(end_run - run, capacity);
            if (run != first_run || (writing && job_.src.of != Segments::Of::dense))
                block.sync(); // no one reads the earlier list any more
            for (const uint32_t thread : block)
                list_runs<writing>(side, map, base, run, runs, block.scratch(), thread);
            block.sync(); // the list is complete
            for (const uint32_t thread : block)
                mark_runs(runs, block.scratch(), thread);
            if (writing)
                await_fetches();
            block.sync(); // and so are the masks
            for (const uint32_t thread : block) {
                if constexpr (writing)
                    write_words<accumulates>(block.scratch(), thread);
                else
                    read_words(block.scratch(), thread);
                if constexpr (width == 1)
                    move_ends<writing>(runs, block.scratch(), thread);
            }
        }
    }

private:
    static constexpr uint32_t nowhere = ~0U;

    SHEAF_HOST_DEVICE static const DescriptorLevel &list_of(const Segments &side) {
        return *reinterpret_cast<const DescriptorLevel *>(side.descriptor);
    }

    // The run that holds this word of the side. In a ragged list it may be a little before that, or
    // a little `after`.
    SHEAF_HOST_DEVICE static uint32_t run_near(const Segments &side, uint32_t index, bool after) {
        if (side.of == Segments::Of::ragged_list) {
            const DescriptorLevel &list = list_of(side);
            const ColumnView search_index{side.descriptor + list.search_index, list.search_width};
            return static_cast<uint32_t>(
                search_index[(int64_t{index} * width >> list.search_shift) + (after ? 1 : 0)]);
        }
        const uint32_t row = side.row.quotient(index);
        return row * side.blocks_of_row.divisor +
               side.block.quotient(index - row * side.row.divisor);
    }

    template <bool writing>
    SHEAF_HOST_DEVICE void list_runs(const Segments &side, const IndexMap &map, uintptr_t base,
                                     uint32_t first_run, uint32_t runs, Scratch scratch,
                                     uint32_t thread) const {
        // Where the tile begins among the side's bytes.
        const int64_t shift = (int64_t{map.first} + static_cast<int32_t>(first_)) * width;
        SHEAF_ROLLED
        for (uint32_t item = thread; item < runs; item += block_threads) {
            const uint32_t run = first_run + item;
            int64_t from = 0, to = 0;
            uintptr_t origin = base;
            if (side.of == Segments::Of::ragged_list) {
                const DescriptorLevel &list = list_of(side);
                const ColumnView starts{side.descriptor + list.starts, list.starts_width};
                from = starts[run];
                to = starts[run + 1];
                origin += static_cast<uint64_t>(
                    ColumnView{side.descriptor + list.offsets, list.offsets_width}[run]);
            } else {
                const uint32_t row = side.blocks_of_row.quotient(run),
                               column =
                                   (run - row * side.blocks_of_row.divisor) * side.block.divisor,
                               index = row * side.row.divisor + column;
                IndexMapWalk<1> walk;
                walk.template walk<Lookups::own>(map, base, index - map.first, 0, nullptr);
                from = int64_t{index} * width;
                to = from + int64_t{lesser(side.block.divisor, side.row.divisor - column)} * width;
                origin = walk.address[0];
            }
            origin -= static_cast<uint64_t>(from - shift);
            const uint32_t begin = within_tile(from - shift), end = within_tile(to - shift);
            const uint32_t skip = skip_of(origin), bytes = end - begin;
            scratch.store<16>(entries_at + 16 * item,
                              {static_cast<uint32_t>(origin), static_cast<uint32_t>(origin >> 32),
                               begin - skip, bytes < word ? 0 : bytes - (word - 1)});
            scratch.store<2>(begins_at + 2 * item, {begin});
            if (item == runs - 1)
                scratch.store<2>(begins_at + 2 * runs, {end});
            if (writing && job_.maps.prefetch && bytes > 0) {
                if ((origin + begin) % sector_bytes != 0)
                    prefetch(origin + begin);
                if ((origin + end) % sector_bytes != 0)
                    prefetch(origin + end - 1);
            }
        }
    }

    [[nodiscard]] SHEAF_HOST_DEVICE uint32_t within_tile(int64_t byte) const {
        return byte < begin_ ? begin_ : static_cast<uint32_t>(lesser<int64_t>(byte, end_));
    }

    // The bytes from a multiple of 4 in the tile to the run's next aligned word.
    SHEAF_HOST_DEVICE static uint32_t skip_of(uintptr_t origin) {
        return width < 4 ? static_cast<uint32_t>((0 - origin) % 4) : 0;
    }

    SHEAF_HOST_DEVICE static uint32_t begin_of(uint32_t item, Scratch scratch) {
        return scratch.load<2>(begins_at + 2 * item).x;
    }

    SHEAF_HOST_DEVICE void mark_runs(uint32_t runs, Scratch scratch, uint32_t thread) const {
        SHEAF_ROLLED
        for (uint32_t at = thread * mask_bytes; at < SegmentedJob::most_tile_bytes;
             at += block_threads * mask_bytes) {
            uint32_t first = 0, mask = 0;
            if (at < end_) {
                const uint32_t sought = at < begin_ ? begin_ : at;
                SHEAF_ROLLED
                for (uint32_t left = runs; left > 1; left -= left / 2)
                    first += begin_of(first + left / 2, scratch) <= sought ? left / 2 : 0;
                SHEAF_ROLLED
                for (uint32_t next = first + 1; next < runs; ++next) {
                    const uint32_t bit = (begin_of(next, scratch) - at) / width;
                    if (bit >= 32)
                        break;
                    mask |= 1U << bit;
                }
            }
            scratch.store<8>(masks_at + at / mask_bytes * 8, {mask, entries_at + 16 * first});
        }
    }

    // Finds a thread's words in n rows of the tile, from byte `from` on. A word belongs to the run
    // of its last byte. Its place in shared memory is nowhere if that run does not hold it whole.
    template <int n>
    SHEAF_HOST_DEVICE static void find_words(uint32_t from, Scratch scratch, uint32_t thread,
                                             uintptr_t *addresses, uint32_t *places) {
        const uint32_t unit = (thread * word + word - width) / width;
        Word found[n];
        SHEAF_UNROLL
        for (uint32_t i = 0; i < n; ++i)
            found[i] =
                scratch.load<8>(masks_at + ((from + i * row_bytes) / mask_bytes + unit / 32) * 8);
        SHEAF_UNROLL
        for (uint32_t i = 0; i < n; ++i)
            found[i] = scratch.load<16>(found[i].y +
                                        16 * count_bits(found[i].x & ((2U << unit % 32) - 1)));
        SHEAF_UNROLL
        for (uint32_t i = 0; i < n; ++i) {
            const uintptr_t origin = uint64_t{found[i].y} << 32 | found[i].x;
            const uint32_t at = from + i * row_bytes + thread * word, place = at + skip_of(origin);
            addresses[i] = origin + place;
            places[i] = at - found[i].z < found[i].w ? place : nowhere;
        }
    }

    SHEAF_HOST_DEVICE void read_words(Scratch scratch, uint32_t thread) const {
        constexpr uint32_t n = SegmentedJob::most_tile_bytes / row_bytes, batch = 4;
        Word words[n];
        uint32_t places[n];
        SHEAF_UNROLL
        for (uint32_t first = 0; first < n; first += batch)
            if (first * row_bytes < end_) {
                uintptr_t addresses[batch];
                find_words<batch>(first * row_bytes, scratch, thread, addresses, places + first);
                SHEAF_UNROLL
                for (uint32_t i = 0; i < batch; ++i)
                    if (places[first + i] != nowhere) {
                        if constexpr (width == word)
                            scratch.fetch<word>(places[first + i], addresses[i]);
                        else
                            words[first + i] = load<word>(addresses[i]);
                    }
            }
        SHEAF_UNROLL
        for (uint32_t first = 0; first < n; first += batch)
            if (width < word && first * row_bytes < end_) {
                SHEAF_UNROLL
                for (uint32_t i = first; i < first + batch; ++i)
                    if (places[i] != nowhere) {
                        SHEAF_UNROLL
                        for (uint32_t byte = 0; byte < word; byte += width)
                            scratch.store<width>(places[i] + byte,
                                                 word_of(number_of(words[i]) >> 8 * byte));
                    }
            }
    }

    template <bool accumulates>
    SHEAF_HOST_DEVICE void write_words(Scratch scratch, uint32_t thread) const {
        constexpr int n = accumulates ? 8 : 4;
        SHEAF_ROLLED
        for (uint32_t from = 0; from < end_; from += n * row_bytes) {
            uintptr_t addresses[n];
            uint32_t places[n];
            Word words[n], targets[n];
            SHEAF_UNROLL
            for (uint32_t i = 0; i < n; i += 4)
                find_words<4>(from + i * row_bytes, scratch, thread, addresses + i, places + i);
            SHEAF_UNROLL
            for (uint32_t i = 0; i < n; ++i) {
                const uint32_t at = from + i * row_bytes + thread * word;
                if (accumulates && places[i] != nowhere)
                    targets[i] = load<word>(addresses[i]);
                words[i] = scratch.load<word>(at);
                if constexpr (width < 4)
                    words[i].x = funnel(words[i].x, scratch.load<4>(at + 4).x, places[i] % 4 * 8);
            }
            if constexpr (accumulates)
                combine_words<width>(targets, words, job_.maps.operation);
            SHEAF_UNROLL
            for (uint32_t i = 0; i < n; ++i)
                if (places[i] != nowhere)
                    store<word>(addresses[i], words[i]);
        }
    }

    template <bool writing, int bytes>
    SHEAF_HOST_DEVICE static Word get(uintptr_t origin, uint32_t at, Scratch scratch) {
        return writing ? scratch.load<bytes>(at) : load<bytes>(origin + at);
    }

    template <bool writing, int bytes>
    SHEAF_HOST_DEVICE static void put(uintptr_t origin, uint32_t at, Scratch scratch, Word value) {
        writing ? store<bytes>(origin + at, value) : scratch.store<bytes>(at, value);
    }

    // The bytes of each run before its first aligned word, and after its last.
    template <bool writing>
    SHEAF_HOST_DEVICE static void move_ends(uint32_t runs, Scratch scratch, uint32_t thread) {
        SHEAF_ROLLED
        for (uint32_t item = thread; item < runs; item += block_threads) {
            const auto origin =
                static_cast<uintptr_t>(number_of(scratch.load<8>(entries_at + 16 * item)));
            const uint32_t begin = begin_of(item, scratch), end = begin_of(item + 1, scratch);
            const uint32_t head = lesser(skip_of(origin + begin), end - begin),
                           tail = (end - begin - head) % 4;
            Word heads[3], tails[3];
            SHEAF_UNROLL
            for (uint32_t i = 0; i < 3; ++i) {
                if (i < head)
                    heads[i] = get<writing, 1>(origin + begin, i, scratch.from(begin));
                if (i < tail)
                    tails[i] = get<writing, 1>(origin + end - tail, i, scratch.from(end - tail));
            }
            SHEAF_UNROLL
            for (uint32_t i = 0; i < 3; ++i) {
                if (i < head)
                    put<writing, 1>(origin + begin, i, scratch.from(begin), heads[i]);
                if (i < tail)
                    put<writing, 1>(origin + end - tail, i, scratch.from(end - tail), tails[i]);
            }
        }
    }

    template <bool writing>
    SHEAF_HOST_DEVICE void move_dense(uintptr_t base, Scratch scratch, uint32_t thread) const {
        constexpr uint32_t n = SegmentedJob::most_tile_bytes / 16 / block_threads;
        const uintptr_t origin =
            base + static_cast<uint64_t>(int64_t{static_cast<int32_t>(first_)} * width);
        const auto whole = [&](uint32_t at) { return at >= begin_ && at + 16 <= end_; };
        SHEAF_UNROLL
        for (uint32_t i = 0; i < n; ++i)
            if (const uint32_t at = (i * block_threads + thread) * 16; whole(at)) {
                if constexpr (writing)
                    store<16>(origin + at, scratch.load<16>(at));
                else
                    scratch.fetch<16>(at, origin + at);
            }
        // The bytes of the first 16, and of the last.
        const uint32_t at = thread < 16 ? thread : end_ / 16 * 16 + thread % 16;
        if (thread < (end_ < 16 ? 16 : 32) && at >= begin_ && at < end_ && !whole(at / 16 * 16))
            put<writing, 1>(origin, at, scratch, get<writing, 1>(origin, at, scratch));
    }

    const SegmentedJob &job_;
    uint32_t first_;       // the move's word at the start of the tile; negative numbers wrap round
    uint32_t begin_, end_; // the bytes of the tile that belong to the move
};

template <int width, bool accumulates, class Block>
SHEAF_HOST_DEVICE void move_segments(const SegmentedJob &job, const Buffers &buffers, uint32_t tile,
                                     const Block &block) {
    const SegmentedTile<width> own(job, buffers, tile);
    own.template move_side<false, false>(buffers.src, block);
    own.template move_side<true, accumulates>(buffers.dst, block);
}

} // namespace sheaf::simt
