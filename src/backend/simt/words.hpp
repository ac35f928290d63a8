// The tile that moves aligned words straight from one layout to another.
#pragma once

#include "backend/simt/combine.hpp"

namespace sheaf::simt {

// A warp takes consecutive words, so that a thread's own words tend to share a run.
template <int per_thread>
SHEAF_SHARED uint32_t first_of_thread(uint32_t thread) {
    return thread / warp_threads * (warp_threads * per_thread) + thread % warp_threads;
}

// `selective`: the maps may read tables, or leave words out.
template <int width, bool selective, bool accumulates, class Map>
SHEAF_SHARED void move_words(const WordJob<Map> &job, const Buffers &buffers, uint32_t tile,
                             uint32_t thread) {
    using Index = typename Map::Index;
    constexpr int n = words_per_thread(width);
    constexpr Index unit = std::is_same_v<Map, View> ? width : 1;

    const Index first = (Index{tile} * (block_threads * n) + first_of_thread<n>(thread)) * unit;
    if (first >= job.length)
        return;
    // Past the end a thread loads the last word again, which is cheaper than a branch.
    Index index[n];
    uint32_t wanted = 0;
    SHEAF_UNROLL
    for (int i = 0; i < n; ++i) {
        const Index own = first + static_cast<Index>(i) * warp_threads * unit;
        wanted |= own < job.length ? 1U << i : 0;
        index[i] = lesser<Index>(own, job.length - unit);
    }

    uintptr_t address[n];
    Word words[n];
    wanted &= job.src.template addresses<selective>(buffers.src, index, address, buffers.report);
    SHEAF_UNROLL
    for (int i = 0; i < n; ++i)
        if (!selective || (wanted >> i & 1) != 0)
            words[i] = load<width>(address[i]);

    wanted &= job.dst.template addresses<selective>(buffers.dst, index, address, buffers.report);
    if constexpr (accumulates) {
        Word targets[n];
        SHEAF_UNROLL
        for (int i = 0; i < n; ++i)
            if ((wanted >> i & 1) != 0)
                targets[i] = load<width>(address[i]);
        SHEAF_UNROLL
        for (int i = 0; i < n; ++i)
            words[i] = combine_words(targets[i], words[i], job.operation);
    }
    SHEAF_UNROLL
    for (int i = 0; i < n; ++i)
        if ((wanted >> i & 1) != 0)
            store<width>(address[i], words[i]);
}

SHEAF_SHARED void accumulate_elements(const ElementJob &job, const Buffers &buffers, uint32_t tile,
                                      uint32_t thread) {
    SHEAF_ROLLED
    for (int i = 0; i < elements_per_thread; ++i) {
        const int64_t position =
            ((int64_t{tile} * elements_per_thread + i) * block_threads + thread) * job.kinds.step;
        if (position < job.views.length)
            accumulate_element(job, buffers, position);
    }
}

} // namespace sheaf::simt
