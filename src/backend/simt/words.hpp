// The tile that moves aligned words straight from one layout to another.
#pragma once

#include "backend/simt/combine.hpp"

namespace sheaf::simt {

template <int width, int n, Lookups tables, bool accumulates = false, class Map>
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
        wanted &= (2U << lesser<uint32_t>((job.length - 1 - first) / warp_threads, n - 1)) - 1;
    if constexpr (!by_view && !accumulates)
        if (job.prefetch) {
            SHEAF_UNROLL
            for (int i = 0; i < n; ++i)
                if ((wanted >> i & 1) != 0)
                    prefetch(dst.address[i]);
        }
    if constexpr (accumulates) {
        Word targets[n];
        SHEAF_UNROLL
        for (int i = 0; i < n; ++i)
            if ((wanted >> i & 1) != 0)
                targets[i] = load<width>(dst.address[i]);
        SHEAF_UNROLL
        for (int i = 0; i < n; ++i)
            words[i] =
                word_of(combine_lanes(number_of(targets[i]), number_of(words[i]), job.operation));
    }
    SHEAF_UNROLL
    for (int i = 0; i < n; ++i)
        if ((wanted >> i & 1) != 0)
            store<width>(dst.address[i], words[i]);
}

template <int width>
SHEAF_HOST_DEVICE void move_small_strided(const WordJob<SmallIndexMap> &job, const Buffers &buffers,
                                          uint32_t tile, uint32_t thread) {
    move_words<width, small_words_per_thread(width), Lookups::none>(job, buffers, tile, thread);
}

SHEAF_HOST_DEVICE void accumulate_elements(const ElementJob &job, const Buffers &buffers,
                                           uint32_t tile, uint32_t thread) {
    SHEAF_ROLLED
    for (int i = 0; i < elements_per_thread; ++i) {
        const int64_t position =
            ((int64_t{tile} * elements_per_thread + i) * block_threads + thread) * job.kinds.step;
        if (position < job.views.length)
            accumulate_element(job, buffers, position);
    }
}

} // namespace sheaf::simt
