// One tile of any job. A Block is a range of thread numbers with scratch() and sync(): on the GPU
// it holds the calling thread alone, and in host tests all of them, so both run this very code.
#pragma once

#include "backend/simt/narrow.hpp"
#include "backend/simt/realign.hpp"
#include "backend/simt/transpose.hpp"
#include "backend/simt/words.hpp"

namespace sheaf::simt {

template <int variant>
SHEAF_HOST_DEVICE constexpr uint32_t scratch_bytes() {
    switch (Variant::kernel(variant)) {
    case Kernel::gather:
    case Kernel::scatter:
        return NarrowTile<Variant::width(variant)>::scratch_bytes;
    case Kernel::realign:
        return RealignTile::scratch_bytes;
    case Kernel::transpose:
        return TransposeTile<Variant::width(variant)>::scratch_bytes;
    default:
        return 0;
    }
}

constexpr uint32_t most_scratch_bytes = TransposeTile<16>::scratch_bytes;

template <int variant, class Block>
SHEAF_HOST_DEVICE void run_tile(const Job &job, const Buffers &buffers, uint32_t tile,
                                const Block &block) {
    constexpr Kernel kernel = Variant::kernel(variant);
    constexpr int width = Variant::width(variant);
    static_assert(scratch_bytes<variant>() <= most_scratch_bytes);

    if constexpr (kernel == Kernel::gather)
        gather_narrow<width>(job.narrow, buffers, tile, block);
    else if constexpr (kernel == Kernel::scatter)
        scatter_narrow<width>(job.narrow, buffers, tile, block);
    else if constexpr (kernel == Kernel::realign)
        realign(job.elements.views, buffers, tile, block);
    else if constexpr (kernel == Kernel::transpose)
        transpose<width>(job.transpose, buffers, tile, block);
    else
        for (const uint32_t thread : block) {
            constexpr int n = words_per_thread(width);
            constexpr bool accumulates = kernel >= Kernel::accumulate_listed;
            if constexpr (kernel == Kernel::accumulate_elements)
                accumulate_elements(job.elements, buffers, tile, thread);
            else if constexpr (kernel == Kernel::general || kernel == Kernel::accumulate_general)
                move_words<width, n, Lookups::any, accumulates>(job.elements.views, buffers, tile,
                                                                thread);
            else if constexpr (kernel == Kernel::small_strided)
                move_small_strided<width>(job.small_maps, buffers, tile, thread);
            else
                move_words<width, n, kernel == Kernel::strided ? Lookups::none : Lookups::any,
                           accumulates>(job.maps, buffers, tile, thread);
        }
}

template <class Block>
struct TileRunner {
    const Job &job;
    const Buffers &buffers;
    uint32_t tile;
    const Block &block;

    template <int variant>
    SHEAF_HOST_DEVICE void operator()() const {
        if constexpr (Variant::exists(variant))
            run_tile<variant>(job, buffers, tile, block);
    }
};

// For a job whose variant is below `limit`.
template <int limit, class Block>
SHEAF_HOST_DEVICE void run_any_tile(const Job &job, const Buffers &buffers, uint32_t tile,
                                    const Block &block) {
    with_constant<0, limit>(job.variant, TileRunner<Block>{job, buffers, tile, block});
}

} // namespace sheaf::simt
