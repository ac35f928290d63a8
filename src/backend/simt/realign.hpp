// The tile for long misaligned runs: aligned 16-byte stores, each built from two aligned loads.
//
// Chunk c of a move begins at the first aligned address of the destination from byte 16c on, if its
// run lasts that long. A chunk near the end of a run, on either side, is left for a second pass in
// which a warp moves it by bytes. So nothing outside the runs is read or written.
#pragma once

#include "backend/simt/job.hpp"

namespace sheaf::simt {

// By value: clang turns a choice between members into an index into local memory.
SHEAF_HOST_DEVICE uint32_t pick(bool condition, uint32_t yes, uint32_t no) {
    return condition ? yes : no;
}

// The 16 bytes from byte `skip` of a, then b.
SHEAF_HOST_DEVICE Word shifted(Word a, Word b, uint32_t skip) {
    const bool two = (skip & 8) != 0, one = (skip & 4) != 0;
    const uint32_t p = pick(two, a.z, a.x), q = pick(two, a.w, a.y), r = pick(two, b.x, a.z);
    const uint32_t s = pick(two, b.y, a.w), t = pick(two, b.z, b.x), u = pick(two, b.w, b.y);
    const Word low{pick(one, q, p), pick(one, r, q), pick(one, s, r), pick(one, t, s)};
    const uint32_t bits = skip % 4 * 8;
    return {funnel(low.x, low.y, bits), funnel(low.y, low.z, bits), funnel(low.z, low.w, bits),
            funnel(low.w, pick(one, u, t), bits)};
}

class RealignTile {
public:
    static constexpr int n = words_per_thread(16);
    static constexpr uint32_t chunks = block_threads * n;
    // A count, then the chunks that were left.
    static constexpr uint32_t scratch_bytes = 4 + 2 * chunks;

    SHEAF_HOST_DEVICE RealignTile(const WordJob<View> &job, const Buffers &buffers, uint32_t tile)
        : job_(job), buffers_(buffers), first_(int64_t{tile} * chunks * 16) {}

    SHEAF_HOST_DEVICE void move_whole_chunks(Scratch scratch, uint32_t thread) const {
        Run src, dst;
        Word low[n], high[n];
        uintptr_t target[n];
        uint32_t skips = 0, whole = 0;
        SHEAF_UNROLL
        for (int i = 0; i < n; ++i) {
            const uint32_t chunk =
                first_of_thread<n>(thread) + static_cast<uint32_t>(i) * warp_threads;
            const int64_t nominal = first_ + int64_t{chunk} * 16;
            target[i] = 0;
            if (nominal >= job_.length)
                continue;
            if (nominal >= dst.end)
                dst = run_within_move(job_.dst, buffers_.dst, nominal);
            const int64_t position = nominal + to_aligned(dst.address(nominal));
            bool easy = position + 16 < dst.end && (nominal > 0 || position == 0);
            if (easy && position >= src.end)
                src = run_within_move(job_.src, buffers_.src, position);
            const auto skip = static_cast<uint32_t>(src.address(position) % 16);
            easy = easy && position - skip >= src.begin && position - skip + 32 <= src.end;
            if (easy) {
                low[i] = load<16>(src.address(position - skip));
                high[i] = load<16>(src.address(position - skip + 16));
                target[i] = dst.address(position);
                skips |= skip << (4 * i);
                whole |= 1U << i;
            } else {
                scratch.store<2>(4 + 2 * scratch.increment(0), {chunk});
            }
        }
        SHEAF_UNROLL
        for (int i = 0; i < n; ++i)
            if ((whole >> i & 1) != 0)
                store<16>(target[i], shifted(low[i], high[i], skips >> (4 * i) & 15));
    }

    // A chunk has at most 31 bytes, so a warp covers it.
    SHEAF_HOST_DEVICE void move_chunks_left(Scratch scratch, uint32_t thread) const {
        const uint32_t left = scratch.load<4>(0).x;
        SHEAF_ROLLED
        for (uint32_t item = thread / warp_threads; item < left;
             item += block_threads / warp_threads) {
            const int64_t nominal = first_ + int64_t{scratch.load<2>(4 + 2 * item).x} * 16;
            const int64_t position = chunk_begin(nominal) + thread % warp_threads;
            if (position < chunk_begin(nominal + 16))
                store<1>(job_.dst.run_at<Lookups::own>(buffers_.dst, position, nullptr)
                             .address(position),
                         load<1>(job_.src.run_at<Lookups::own>(buffers_.src, position, nullptr)
                                     .address(position)));
        }
    }

private:
    SHEAF_HOST_DEVICE static int64_t to_aligned(uintptr_t address) {
        return static_cast<int64_t>((0 - address) % 16);
    }

    [[nodiscard]] SHEAF_HOST_DEVICE Run run_within_move(const View &view, uintptr_t base,
                                                        int64_t position) const {
        const Run run = view.run_at<Lookups::own>(base, position, nullptr);
        return {run.begin < 0 ? 0 : run.begin, lesser(run.end, job_.length), run.origin};
    }

    [[nodiscard]] SHEAF_HOST_DEVICE int64_t chunk_begin(int64_t nominal) const {
        if (nominal == 0 || nominal >= job_.length)
            return lesser(nominal, job_.length);
        const Run run = run_within_move(job_.dst, buffers_.dst, nominal);
        const int64_t aligned = nominal + to_aligned(run.address(nominal));
        return aligned < run.end ? aligned : nominal;
    }

    const WordJob<View> &job_;
    const Buffers &buffers_;
    int64_t first_;
};

template <class Block>
SHEAF_HOST_DEVICE void realign(const WordJob<View> &job, const Buffers &buffers, uint32_t tile,
                               const Block &block) {
    const RealignTile own(job, buffers, tile);
    for (const uint32_t thread : block)
        if (thread == 0)
            block.scratch().template store<4>(0, {});
    block.sync(); // the count is zero before any thread adds to it
    for (const uint32_t thread : block)
        own.move_whole_chunks(block.scratch(), thread);
    block.sync(); // the list is complete
    for (const uint32_t thread : block)
        own.move_chunks_left(block.scratch(), thread);
}

} // namespace sheaf::simt
