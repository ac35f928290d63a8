// One tile of any job. A Block is a range of thread numbers with scratch() and sync(): on the GPU
// it holds the calling thread alone, and in host tests all of them, so both run this very code.
#pragma once

#include "backend/simt/misaligned_permute.hpp"
#include "backend/simt/narrow.hpp"
#include "backend/simt/permute.hpp"
#include "backend/simt/realign.hpp"
#include "backend/simt/segmented.hpp"
#include "backend/simt/transform.hpp"
#include "backend/simt/transpose.hpp"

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
    case Kernel::permute:
    case Kernel::accumulate_permute:
        return Variant::width(variant) == 1 ? MisalignedPermuteTile::scratch_bytes
                                            : PermuteTile<Variant::width(variant)>::scratch_bytes;
    case Kernel::segmented:
    case Kernel::accumulate_segmented:
        return SegmentedTile<Variant::width(variant)>::scratch_bytes;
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
    else if constexpr (kernel == Kernel::permute && width == 1)
        permute_misaligned(job.permute, buffers, tile, block);
    else if constexpr (kernel == Kernel::permute || kernel == Kernel::accumulate_permute)
        permute<width, kernel != Kernel::permute>(job.permute, buffers, tile, block);
    else if constexpr (kernel == Kernel::segmented || kernel == Kernel::accumulate_segmented)
        move_segments<width, kernel != Kernel::segmented>(job.segmented, buffers, tile, block);
    else
        for (const uint32_t thread : block) {
            constexpr int n = words_per_thread(width);
            constexpr Update update =
                kernel == Kernel::atomic ? Update::atomic
                : kernel >= Kernel::accumulate_listed && kernel != Kernel::extended_listed
                    ? Update::accumulate
                    : Update::replace;
            if constexpr (kernel == Kernel::accumulate_elements ||
                          kernel == Kernel::extended_elements)
                move_elements<kernel == Kernel::extended_elements>(job.elements, buffers, tile,
                                                                   thread);
            else if constexpr (kernel == Kernel::transform ||
                               kernel == Kernel::accumulate_transform)
                transform_words<width, kernel == Kernel::accumulate_transform>(
                    job.transform, buffers, tile, thread);
            else if constexpr (kernel == Kernel::general || kernel == Kernel::accumulate_general)
                move_words<width, n, Lookups::simple_lists, update>(job.elements.views, buffers,
                                                                    tile, thread);
            else if constexpr (kernel == Kernel::small_strided)
                move_small_strided<width>(job.small_maps, buffers, tile, thread);
            else
                move_words < width, n,
                    kernel == Kernel::strided
                        ? Lookups::none
                        : kernel<Kernel::extended_listed ? Lookups::simple_lists : Lookups::any,
                                 update>(job.maps, buffers, tile, thread);
        }
}

// The variants that a plan's kernel holds.
template <int limit>
struct VariantsBelow {
    static constexpr int end = limit;
    SHEAF_HOST_DEVICE static constexpr bool hold(int variant) { return Variant::exists(variant); }
};

template <class Variants, class Block>
struct TileRunner {
    const Job &job;
    const Buffers &buffers;
    uint32_t tile;
    const Block &block;

    template <int variant>
    SHEAF_HOST_DEVICE void operator()() const {
        if constexpr (Variants::hold(variant))
            run_tile<variant>(job, buffers, tile, block);
    }
};

template <class Variants, class Block>
SHEAF_HOST_DEVICE void run_any_tile(const Job &job, const Buffers &buffers, uint32_t tile,
                                    const Block &block) {
    with_constant<0, Variants::end>(job.variant,
                                    TileRunner<Variants, Block>{job, buffers, tile, block});
}

// Calls run(tile) for a block's tiles of an extended move. None of them has a barrier.
template <class Run>
SHEAF_HOST_DEVICE void for_each_tile(const TileLoop &loop, uint32_t tile, IndexReport *report,
                                     const Run &run) {
    const uint32_t end = loop.stride != 0 ? loop.end(report) : tile + 1;
    SHEAF_ROLLED
    for (; tile < end; tile += loop.stride != 0 ? loop.stride : 1) {
        run(tile);
        // Without this barrier, the compiler reads the jobs of all variants before the loop, and
        // runs out of registers.
        asm volatile("" ::: "memory");
    }
}

template <class Variants, class Block>
SHEAF_HOST_DEVICE void run_extended_tiles(const PlanJob &planned, const Buffers &buffers,
                                          uint32_t first, const Block &block) {
    const auto run = [&](uint32_t tile) SHEAF_INLINE_LAMBDA {
        run_any_tile<Variants>(planned.job, buffers, tile, block);
    };
    if constexpr (std::is_same_v<Variants, ExtendedVariants<true>>)
        for_each_tile(planned.loop, first, buffers.report, run);
    else // with all variants inline, clang runs out of registers
        for_each_tile(planned.loop, first, buffers.report, [&](uint32_t tile) { run(tile); });
}

} // namespace sheaf::simt
