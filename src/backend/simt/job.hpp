// What a kernel is told: a move, cut into tiles of which a block of threads does one.
#pragma once

#include "backend/simt/index_map.hpp"
#include "backend/simt/view.hpp"

namespace sheaf::simt {

// Small blocks waste little on the small moves of a plan.
constexpr uint32_t block_threads = 128;

enum class Kernel : uint8_t {
    strided,           // aligned words between two nests
    small_strided,     // the same, with few levels and half the words to a thread
    listed,            // strided, with tables
    general,           // aligned words between any two layouts
    gather,            // short misaligned runs into contiguous bytes
    scatter,           // and back
    realign,           // long misaligned runs
    transpose,         // nests that are dense along different axes
    accumulate_listed, // arithmetic on aligned words of one kind
    accumulate_general,
    accumulate_elements, // arithmetic on anything
    ordered              // arithmetic where targets may repeat: several launches, not tiles
};

// A kernel and the width of its words, as one small number for with_constant.
struct Variant {
    static constexpr int widths = 5;
    static constexpr int limit = static_cast<int>(Kernel::ordered) * widths;

    static constexpr int code(Kernel kernel, int width) {
        return static_cast<int>(kernel) * widths + std::countr_zero(static_cast<unsigned>(width));
    }
    SHEAF_HOST_DEVICE static constexpr Kernel kernel(int code) {
        return static_cast<Kernel>(code / widths);
    }
    SHEAF_HOST_DEVICE static constexpr int width(int code) { return 1 << code % widths; }

    SHEAF_HOST_DEVICE static constexpr bool exists(int code) {
        switch (kernel(code)) {
        case Kernel::gather:
        case Kernel::scatter:
            return width(code) <= 2;
        case Kernel::realign:
        case Kernel::accumulate_elements:
            return width(code) == 1;
        default:
            return true;
        }
    }
};

// Independent loads that a thread issues before its first store.
SHEAF_HOST_DEVICE constexpr int words_per_thread(int width) {
    return width == 16 ? 4 : 8;
}
SHEAF_HOST_DEVICE constexpr int small_words_per_thread(int width) {
    return words_per_thread(width) / 2;
}
constexpr int narrow_words_per_thread = 32; // gather, scatter
constexpr int elements_per_thread = 2;
SHEAF_HOST_DEVICE constexpr int transposed_per_thread(int width) {
    return width == 16 ? 8 : 16;
}

// A warp takes consecutive words. A thread's own then tend to share a run, and the halves of a
// memory sector reach the cache together.
template <int per_thread>
SHEAF_HOST_DEVICE uint32_t first_of_thread(uint32_t thread) {
    return thread / warp_threads * (warp_threads * per_thread) + thread % warp_threads;
}

template <class Map>
struct WordJob {
    typename Map::Index length; // in the map's units: words for an index map, bytes for a view
    int operation;              // Operation::code, for arithmetic
    bool prefetch;              // the targets
    Map src, dst;
};

struct NarrowJob {
    WordJob<IndexMap> maps;
    // A tile has narrow_words_per_thread rows of this many words. If the layout is one small record
    // over and over, a row is whole records, and each lies `row_stride` bytes after the one before.
    uint32_t row_words;
    bool periodic;
    int64_t row_stride;
};

// The kinds of a move's bytes.
struct Kinds {
    Kind only; // if there is no kind map
    sheaf_op op;
    int64_t step; // every element begins at a multiple of this
    int64_t first;
    Divider<uint64_t> period;
    const std::byte *kind_map;
    int64_t origin;

    [[nodiscard]] SHEAF_HOST_DEVICE ElementByte at(int64_t position) const {
        const auto whole = static_cast<uint64_t>(first + position);
        const auto rest = static_cast<int64_t>(whole - period.quotient(whole) * period.divisor);
        return kind_map == nullptr ? ElementByte{only, static_cast<int>(rest)}
                                   : element_byte(origin + descend(kind_map, rest).offset);
    }
};

struct ElementJob {
    WordJob<View> views;
    Kinds kinds;
};

struct TransposeJob {
    static constexpr int max_outer = 5;

    struct Tiled {
        JointAxis axis;
        Divider<uint32_t> tiles;
        uint32_t shift; // a tile is 1 << shift long
    };
    struct Outer {
        Divider<uint32_t> count;
        int64_t src_stride, dst_stride;
    };

    Tiled along_src, along_dst;
    int rank;
    Outer outer[max_outer];
};

// It holds no buffer, so that the moves of a plan share it when they have one shape.
struct alignas(16) Job {
    int variant;
    union {
        WordJob<IndexMap> maps;
        WordJob<SmallIndexMap> small_maps;
        NarrowJob narrow;
        ElementJob elements;
        TransposeJob transpose;
    };
};

struct Buffers {
    uintptr_t src;
    uintptr_t dst;
    IndexReport *report;

    // False if the move is cancelled.
    SHEAF_HOST_DEVICE bool select(const Selector &selector) {
        const uint32_t cancelled = selector.cancelled != nullptr ? *selector.cancelled : 0;
        if (selector.phase != nullptr && *selector.phase != 0) {
            src += static_cast<uint64_t>(selector.src_shift);
            dst += static_cast<uint64_t>(selector.dst_shift);
        }
        return cancelled == 0;
    }
};

// A job as a plan's table holds it.
struct alignas(16) PlanJob {
    Job job;
    Selector selector;
};

// One block's work in a plan.
struct alignas(16) PlanTile {
    uintptr_t src;
    uintptr_t dst;
    int64_t job;
    int64_t tile;
};

} // namespace sheaf::simt
