// What a kernel is told: a move, cut into tiles of which a block of threads does one.
#pragma once

#include "backend/interface/floats.hpp"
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
    permute,           // the same, with short axes or elements of several words
    segmented,         // run by run: ragged lists, and misaligned runs of middling length
    accumulate_listed, // arithmetic on aligned words of one kind
    accumulate_general,
    accumulate_permute,
    accumulate_segmented,
    accumulate_elements, // arithmetic on anything
    // The extended kernels, which compile apart from those above.
    extended_listed, // as listed, with any index list
    extended_accumulate,
    transform, // between two index maps. Its width counts the reals in a word
    accumulate_transform,
    atomic,            // arithmetic in any order, between two index maps
    extended_elements, // anything but a sort, element by element
    ordered            // arithmetic where targets may repeat: several launches, not tiles
};

// A kernel and the width of its words, as one small number for with_constant.
struct Variant {
    static constexpr int widths = 5;
    static constexpr int limit = static_cast<int>(Kernel::ordered) * widths;
    static constexpr int first_extended = static_cast<int>(Kernel::extended_listed) * widths;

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
        case Kernel::transform:
        case Kernel::accumulate_transform:
            return width(code) <= 4;
        case Kernel::permute:
            return width(code) != 2;
        case Kernel::segmented:
            return width(code) == 1 || width(code) == 4 || width(code) == 8;
        case Kernel::accumulate_permute:
        case Kernel::accumulate_segmented:
        case Kernel::extended_accumulate:
            return width(code) == 4 || width(code) == 8;
        case Kernel::atomic:
            return width(code) <= 8;
        case Kernel::realign:
        case Kernel::extended_elements:
        case Kernel::accumulate_elements:
            return width(code) == 1;
        default:
            return true;
        }
    }
};

// The variants of an extended plan. There are few, since each adds much to the time that its kernel
// takes to compile. Kernel::extended_elements stands in for the others.
template <bool only_packs>
struct ExtendedVariants {
    static constexpr int end = Variant::limit;

    SHEAF_HOST_DEVICE static constexpr bool hold(int variant) {
        const int width = Variant::width(variant);
        switch (Variant::kernel(variant)) {
        case Kernel::extended_listed:
            return !only_packs || width >= 4;
        case Kernel::transform:
            return width <= 2;
        case Kernel::extended_accumulate:
        case Kernel::atomic:
            return !only_packs && (width == 4 || width == 8);
        case Kernel::accumulate_transform:
        case Kernel::extended_elements:
            return !only_packs && width == 1;
        default:
            return false;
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
SHEAF_HOST_DEVICE constexpr int transformed_words_per_thread(int reals) {
    return reals == 1 ? 8 : 4;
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

// A Transform. Each array is absent, or at an address, or at an offset in the launch's pageable
// numbers, which is marked by its lowest bit.
struct Conversion {
    Kind from, to;
    uint8_t from_shift, to_shift; // of their sizes
    uintptr_t scale, shift;
};

template <class Index>
struct PeriodicConversion : Conversion {
    Index first;
    Divider<Index> period;

    // Of the scale and the shift, for a real of the move.
    [[nodiscard]] SHEAF_HOST_DEVICE Index entry_of(Index real) const {
        return first + real - period.quotient(first + real) * period.divisor;
    }
};

struct TransformJob {
    WordJob<IndexMap> maps;
    PeriodicConversion<uint32_t> conversion;
};

// Its positions count the destination's bytes.
struct ElementJob {
    WordJob<View> views;
    Kinds kinds;
    PeriodicConversion<uint64_t> conversion;
    bool atomic;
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

// The axes form two groups, each numbered as one long axis: those along which the source is
// densest, and those along which the destination is. A tile is a range of each.
struct PermuteJob {
    static constexpr int max_rank = 5;
    static constexpr uint32_t tile_bytes = 12288, most_lines = 288, longest_element = 128;

    struct Group {
        uint32_t span; // no tile crosses a multiple of it
        uint32_t side; // of a tile
        Divider<uint32_t> tiles_of_span;
        // A row has the words of a side's elements. So many threads lie along it, and the block
        // takes so many rows at once.
        Divider<uint32_t> lanes;
        uint32_t rows;
        int rank;
        TransposeJob::Outer axes[max_rank]; // innermost first
    };

    // How the misaligned tile cuts one side of a patch into contiguous lines, which are its rows.
    struct Lines {
        static constexpr uint32_t most = 208; // of both sides

        Divider<uint32_t> along_src, along_dst; // the elements of one
        Divider<uint32_t> across;               // how many lie side by side along the source
        uint32_t bytes;
    };

    Group along_src, along_dst;
    Divider<uint32_t> tiles_along_dst;
    Divider<uint32_t> words; // of an element
    Lines src_lines, dst_lines;
    bool prefetch;  // the ends of the destination's lines
    uint32_t pitch; // of the source's lines in shared memory
    int operation;
};

// How one side of a move is cut into runs.
struct Segments {
    enum class Of : uint8_t { dense, index_map, ragged_list };

    Of of;
    // An index map's words form rows. A row is cut into blocks, of which the last may be short.
    Divider<uint32_t> row, block, blocks_of_row;
    const std::byte *descriptor; // of a ragged list
};

struct SegmentedJob {
    static constexpr uint32_t most_tile_bytes = 8192, listed_runs = 256;

    WordJob<IndexMap> maps; // a ragged list has only `first`
    Segments src, dst;
    uint32_t tile_bytes; // a multiple of 16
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
        PermuteJob permute;
        SegmentedJob segmented;
        TransformJob transform;
    };
};

struct Buffers {
    uintptr_t src;
    uintptr_t dst;
    IndexReport *report;
    const double *pageable = nullptr;

    [[nodiscard]] SHEAF_HOST_DEVICE const double *numbers_at(uintptr_t place) const {
        const uintptr_t index = place / sizeof(double);
        return place % 2 != 0 ? pageable + index : reinterpret_cast<const double *>(place);
    }

    // A launch's pageable numbers begin with its displacements.
    SHEAF_HOST_DEVICE void relocate(Relocation relocation) {
        if (relocation.src != Relocation::none)
            src += bits_of(pageable[relocation.src]);
        if (relocation.dst != Relocation::none)
            dst += bits_of(pageable[relocation.dst]);
    }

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

// Lets a move with a count take a few blocks, whatever its capacity: each goes on, `stride` tiles
// at a time, as far as the count reaches. Bytes are those of the side that has the count.
struct TileLoop {
    ListCount count;
    int64_t item_bytes, offset;
    int64_t tile_shift;     // a tile has 1 << tile_shift bytes
    uint32_t tiles, stride; // stride is 0 if each tile has a block

    [[nodiscard]] SHEAF_HOST_DEVICE uint32_t end(IndexReport *report) const {
        const int64_t bytes = entries_in_use(count, report) * item_bytes - offset;
        return bytes <= 0
                   ? 0
                   : static_cast<uint32_t>(lesser<int64_t>(((bytes - 1) >> tile_shift) + 1, tiles));
    }
};

// A job as a plan's table holds it.
struct alignas(16) PlanJob {
    Job job;
    Selector selector;
    TileLoop loop;
};

// One block's work in a plan.
struct alignas(16) PlanTile {
    uintptr_t src;
    uintptr_t dst;
    uint32_t job, tile;
    Relocation relocation; // only in an extended plan
};

} // namespace sheaf::simt
