#include "backend/host/move/loop_nest.hpp"

#include "backend/host/move/copiers.hpp"

namespace sheaf::host {
namespace {

constexpr JointAxis once{1, 0, 0};

// A run shorter than a line still brings in a whole one.
bool is_far(int64_t run, int64_t whole_bytes) {
    return whole_bytes >= far_bytes / cache_line * std::min(run, cache_line);
}

struct Plane {
    std::byte *dst;
    const std::byte *src;
    int64_t bytes;
    JointAxis inner, outer;
    bool far = false;

    template <int vector>
    SHEAF_HOT void run() const {
        // memcpy overwrites long runs without reading them, which beats prefetching a sparse
        // target.
        if (far && bytes >= cache_line && (bytes < 4 * long_run || inner.dst_stride == bytes))
            rows<true>(Prefetching<vector>{bytes});
        else
            with_copier<vector>(bytes, *this);
    }

    template <class Copier>
    SHEAF_HOT void operator()(Copier copy) const {
        if (far && std::max(std::abs(inner.src_stride), std::abs(inner.dst_stride)) > cache_line)
            rows<true>(PrefetchingFirst<Copier>{copy});
        else
            rows<false>(copy);
    }

    // The distance to the same place so many rows and lines on. It may wrap, being only a hint.
    [[nodiscard]] SHEAF_HOT Ahead ahead(int64_t rows, int64_t lines) const {
        const auto along = [&](int64_t JointAxis::*stride) {
            return static_cast<int64_t>(
                static_cast<uint64_t>(inner.*stride) * static_cast<uint64_t>(rows) +
                static_cast<uint64_t>(outer.*stride) * static_cast<uint64_t>(lines));
        };
        return {along(&JointAxis::dst_stride), along(&JointAxis::src_stride)};
    }

    template <bool prefetches, class Copier>
    SHEAF_HOT void rows(Copier copy) const {
        const Plane own = *this; // a store of bytes could alias the members
        int64_t lead = 0, turn = own.inner.count;
        if constexpr (prefetches) {
            lead = std::clamp<int64_t>(prefetch_distance / own.bytes, 1, prefetch_rows);
            // The last rows of a line ask for the first of the next, and not for the gap.
            if (own.outer.count > 1)
                turn -= lead = std::min(lead, own.inner.count);
        }
        const Ahead within = ahead(lead, 0), across = ahead(-turn, 1);
        for (int64_t line = 0; line < own.outer.count; ++line) {
            std::byte *to = own.dst + line * own.outer.dst_stride;
            const std::byte *from = own.src + line * own.outer.src_stride;
#pragma GCC unroll 4
            for (int64_t row = 0; row < own.inner.count; ++row) {
                if constexpr (prefetches)
                    copy(to + row * own.inner.dst_stride, from + row * own.inner.src_stride,
                         row < turn ? within : across);
                else
                    copy(to + row * own.inner.dst_stride, from + row * own.inner.src_stride);
            }
        }
    }
};

// The source is dense along `outer` and the destination along `inner`. Square tiles of one cache
// line a side use up each line at once, so a stride that maps every row to one cache set is
// harmless.
template <class Element>
struct Transposition {
    static constexpr int64_t size = sizeof(Element);
    static constexpr int64_t side = cache_line / size;
    static constexpr int64_t band = 8 * side; // bounds the pages in use

    Plane plane;

    template <int vector>
    SHEAF_HOT void run() const {
        const Plane own = plane;
        for (int64_t first = 0; first < own.inner.count; first += band)
            for (int64_t a = 0; a < own.outer.count; a += side)
                for (int64_t b = first; b < std::min(first + band, own.inner.count); b += side)
                    tile<vector>(
                        own.dst + a * own.outer.dst_stride + b * size, own.outer.dst_stride,
                        own.src + b * own.inner.src_stride + a * size, own.inner.src_stride);
    }

    // One vector of the destination at a time, from one element of each of as many rows.
    template <int vector, size_t... lane>
    SHEAF_HOT static void column(std::byte *dst, const std::byte *src, int64_t src_pitch,
                                 std::index_sequence<lane...> /*lanes*/) {
        const auto element = [&](size_t row) {
            Element value;
            std::memcpy(&value, src + static_cast<int64_t>(row) * src_pitch, size);
            return value;
        };
        const typename Register<vector, Element>::Type gathered{element(lane)...};
        std::memcpy(dst, &gathered, vector);
    }

    template <int vector>
    SHEAF_HOT static void tile(std::byte *dst, int64_t dst_pitch, const std::byte *src,
                               int64_t src_pitch) {
        alignas(cache_line) std::byte rows[side * cache_line];
#pragma GCC unroll 16
        for (int64_t b = 0; b < side; ++b) {
            prefetch(src + b * src_pitch, 2 * cache_line);
            Exactly<vector, cache_line>{}(rows + b * cache_line, src + b * src_pitch);
        }
        for (int64_t a = 0; a < side; ++a) {
            prefetch(dst + a * dst_pitch, side * dst_pitch);
#pragma GCC unroll 4
            for (int64_t done = 0; done < cache_line; done += vector)
                column<vector>(dst + a * dst_pitch + done,
                               rows + a * size + done / size * cache_line, cache_line,
                               std::make_index_sequence<vector / size>{});
        }
    }
};

// Any crossing, in blocks that stay in the first-level cache, with the longer side innermost.
void copy_in_blocks(Isa isa, Plane plane) {
    if (plane.inner.count < plane.outer.count)
        std::swap(plane.inner, plane.outer);
    constexpr int64_t outer_block = 16;
    const int64_t inner_block = plane.outer.count < outer_block ? 128 : 16;
    for (int64_t a = 0; a < plane.outer.count; a += outer_block)
        for (int64_t b = 0; b < plane.inner.count; b += inner_block) {
            Plane block = plane;
            block.dst += a * plane.outer.dst_stride + b * plane.inner.dst_stride;
            block.src += a * plane.outer.src_stride + b * plane.inner.src_stride;
            block.outer.count = std::min(outer_block, plane.outer.count - a);
            block.inner.count = std::min(inner_block, plane.inner.count - b);
            run_on(isa, block);
        }
}

template <class Element>
void transpose(Isa isa, const Plane &plane) {
    constexpr int64_t side = Transposition<Element>::side;
    Plane tiled = plane, right = plane, below = plane;
    tiled.inner.count -= right.inner.count %= side;
    tiled.outer.count -= below.outer.count %= side;
    run_on(isa, Transposition<Element>{tiled});

    right.dst += tiled.inner.count * plane.inner.dst_stride;
    right.src += tiled.inner.count * plane.inner.src_stride;
    copy_in_blocks(isa, right);
    below.inner.count = tiled.inner.count;
    below.dst += tiled.outer.count * plane.outer.dst_stride;
    below.src += tiled.outer.count * plane.outer.src_stride;
    copy_in_blocks(isa, below);
}

void copy_crossing(Isa isa, const Plane &plane) {
    const bool forward = plane.inner.dst_stride > 0 && plane.outer.src_stride > 0;
    switch (forward ? plane.bytes : 0) {
    case 1:
        return transpose<uint8_t>(isa, plane);
    case 2:
        return transpose<uint16_t>(isa, plane);
    case 4:
        return transpose<uint32_t>(isa, plane);
    case 8:
        return transpose<uint64_t>(isa, plane);
    case 16:
        return transpose<Uint128>(isa, plane);
    default:
        return copy_in_blocks(isa, plane);
    }
}

void copy_planes(Isa isa, Plane plane, const LoopNest &loops, int rank, bool crossing) {
    if (rank <= 2)
        return crossing ? copy_crossing(isa, plane) : run_on(isa, plane);
    const JointAxis &axis = loops.axes[static_cast<size_t>(rank - 1)];
    std::byte *const dst = plane.dst;
    const std::byte *const src = plane.src;
    for (int64_t index = 0; index < axis.count; ++index) {
        plane.dst = dst + index * axis.dst_stride;
        plane.src = src + index * axis.src_stride;
        copy_planes(isa, plane, loops, rank - 1, crossing);
    }
}

} // namespace

void copy_rows(Isa isa, std::byte *dst, const std::byte *src, int64_t run, const JointAxis &rows,
               int64_t whole_bytes) {
    run_on(isa, Plane{dst, src, run, rows, once, is_far(run, whole_bytes)});
}

void copy_loop_nest(Isa isa, std::byte *dst, const std::byte *src, LoopNest &loops,
                    int64_t whole_bytes) {
    LoopNest::Crossing crossing{};
    const bool crosses = loops.run < cache_line && loops.crosses(crossing);
    if (crosses) {
        std::swap(loops.axes[0], loops.axes[static_cast<size_t>(crossing.along_dst)]);
        std::swap(loops.axes[1],
                  loops.axes[static_cast<size_t>(crossing.along_src == 0 ? crossing.along_dst
                                                                         : crossing.along_src)]);
    }
    copy_planes(isa,
                {dst, src, loops.run, loops.rank > 0 ? loops.axes[0] : once,
                 loops.rank > 1 ? loops.axes[1] : once,
                 !crosses && loops.rank > 0 && is_far(loops.run, whole_bytes)},
                loops, loops.rank, crosses);
}

} // namespace sheaf::host
