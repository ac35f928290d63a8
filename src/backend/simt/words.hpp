// The tile that moves aligned words straight from one layout to another.
#pragma once

#include "backend/simt/element.hpp"

namespace sheaf::simt {

enum class Update : uint8_t { replace, accumulate, atomic };

// A bit for each of a thread's n words that lies within a job of index maps.
template <int n>
SHEAF_HOST_DEVICE uint32_t words_within(uint32_t first, uint32_t length) {
    return (2U << lesser<uint32_t>((length - 1 - first) / warp_threads, n - 1)) - 1;
}

template <int width, int n, Lookups tables, Update update = Update::replace, class Map>
SHEAF_HOST_DEVICE void move_words(const WordJob<Map> &job, const Buffers &buffers, uint32_t tile,
                                  uint32_t thread) {
    using Index = typename Map::Index;
    constexpr bool by_view = std::is_same_v<Map, View>;
    constexpr uint32_t unit = by_view ? width : 1;
    using Walk = std::conditional_t<by_view, ViewWalk<n, warp_threads * unit>, IndexMapWalk<n>>;

    const Index first = (Index{tile} * (block_threads * n) + first_of_thread<n>(thread)) * unit;
    if (first >= job.length)
        return;
    Walk src, dst;
    Word words[n];
    src.template walk<tables>(job.src, buffers.src, first, job.length, buffers.report);
    SHEAF_UNROLL
    for (int i = 0; i < n; ++i)
        if ((src.wanted >> i & 1) != 0)
            words[i] = load<width>(src.address[i]);

    dst.template walk<tables>(job.dst, buffers.dst, first, job.length, buffers.report);
    uint32_t wanted = src.wanted & dst.wanted;
    if constexpr (!by_view)
        wanted &= words_within<n>(first, job.length);
    if constexpr (!by_view && update == Update::replace)
        if (job.prefetch) {
            SHEAF_UNROLL
            for (int i = 0; i < n; ++i)
                if ((wanted >> i & 1) != 0)
                    prefetch(dst.address[i]);
        }
    if constexpr (update == Update::accumulate) {
        Word targets[n];
        SHEAF_UNROLL
        for (int i = 0; i < n; ++i)
            if ((wanted >> i & 1) != 0)
                targets[i] = load<width>(dst.address[i]);
        combine_words<width>(targets, words, job.operation);
    }
    if constexpr (update == Update::atomic && width == 4)
        if (job.operation == Operation::code(Kind::float32, SHEAF_SUM))
            wanted &= ~zeros_without_effect<n>(words, dst.address, wanted);
    SHEAF_UNROLL
    for (int i = 0; i < n; ++i)
        if ((wanted >> i & 1) != 0) {
            if constexpr (update == Update::atomic)
                update_atomically<width>(dst.address[i], words[i], job.operation);
            else
                store<width>(dst.address[i], words[i]);
        }
}

template <int width>
SHEAF_HOST_DEVICE void move_small_strided(const WordJob<SmallIndexMap> &job, const Buffers &buffers,
                                          uint32_t tile, uint32_t thread) {
    move_words<width, small_words_per_thread(width), Lookups::none>(job, buffers, tile, thread);
}

template <bool extended>
SHEAF_HOST_DEVICE void move_elements(const ElementJob &job, const Buffers &buffers, uint32_t tile,
                                     uint32_t thread) {
    SHEAF_ROLLED
    for (int i = 0; i < elements_per_thread; ++i) {
        const int64_t position =
            ((int64_t{tile} * elements_per_thread + i) * block_threads + thread) * job.kinds.step;
        if (position >= job.views.length)
            return;
        if constexpr (extended)
            update_element(job, buffers, position);
        else
            accumulate_element<Lookups::simple_lists>(job, buffers, position);
    }
}

} // namespace sheaf::simt
