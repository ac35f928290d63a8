// The permuting tile for elements that are not made of aligned 4-byte words. On each side a patch
// is cut into lines of contiguous bytes. Their aligned words move whole, and the few bytes at their
// ends one by one. Shared memory holds the source's lines, each aligned as it was.
#pragma once

#include "backend/simt/patch.hpp"

namespace sheaf::simt {

class MisalignedPermuteTile {
    using Lines = PermuteJob::Lines;

    // A table says where in shared memory each byte of the destination's first line is.
    static constexpr uint32_t lines_at = PermuteJob::tile_bytes,
                              table_at = lines_at + 16 * Lines::most;

public:
    static constexpr uint32_t scratch_bytes = table_at + 2 * (4 * block_threads + 4);

    SHEAF_HOST_DEVICE MisalignedPermuteTile(const PermuteJob &job, uint32_t tile)
        : job_(job), patch_(job, tile), src_lines_(count(job.src_lines)),
          all_lines_(src_lines_ + count(job.dst_lines)) {}

    // The source's lines come first.
    SHEAF_HOST_DEVICE void list_lines(const Buffers &buffers, Scratch scratch,
                                      uint32_t thread) const {
        SHEAF_ROLLED
        for (uint32_t line = thread; line < all_lines_; line += block_threads) {
            const bool of_src = line < src_lines_;
            const Lines &lines = of_src ? job_.src_lines : job_.dst_lines;
            const uint32_t index = of_src ? line : line - src_lines_,
                           down = lines.across.quotient(index);
            const uint32_t along_src =
                               (index - down * lines.across.divisor) * lines.along_src.divisor,
                           along_dst = down * lines.along_dst.divisor;
            Patch::Offsets offsets;
            offsets.advance(job_.along_src, patch_.along_src.first + along_src);
            offsets.advance(job_.along_dst, patch_.along_dst.first + along_dst);
            const uintptr_t begin = of_src ? buffers.src + offsets.src : buffers.dst + offsets.dst;
            const uint32_t element = job_.words.divisor;
            const uint32_t bytes =
                lesser(lines.along_src.divisor, patch_.along_src.length - along_src) *
                lesser(lines.along_dst.divisor, patch_.along_dst.length - along_dst) * element;
            const uint32_t head = lesser(static_cast<uint32_t>((0 - begin) % 4), bytes);
            // One more word after every 32 lines spreads a column of bytes over the banks.
            const uint32_t place =
                of_src ? line * job_.pitch + line / 32 * 4 + 4
                       : (along_dst * patch_.along_src.length + along_src) * element;
            if (job_.prefetch && !of_src) {
                prefetch(begin);
                prefetch(begin + bytes - 1);
            }
            const Word body = word_of(begin + head);
            scratch.store<16>(lines_at + 16 * line,
                              {body.x, body.y, bytes - head, place << 2 | head});
        }
    }

    SHEAF_HOST_DEVICE void read(Scratch scratch, uint32_t thread) const {
        const PermuteJob::Group &group = job_.along_src;
        const uint32_t first = group.lanes.quotient(thread),
                       end = first < group.rows ? src_lines_ : 0;
        SHEAF_ROLLED
        for (uint32_t at = (thread - first * group.lanes.divisor) * 4;
             at + 4 <= job_.src_lines.bytes; at += group.lanes.divisor * 4) {
            SHEAF_UNROLL_TWICE
            for (uint32_t index = first; index < end; index += group.rows)
                if (const Line line(scratch, index); at + 4 <= line.bytes)
                    scratch.fetch<4>(line.place + at, line.body + at);
        }
        SHEAF_ROLLED
        for (uint32_t index = thread; index < src_lines_; index += block_threads) {
            const Line line(scratch, index);
            Word ends[6];
            line.for_each_end([&](int which, int32_t at) SHEAF_INLINE_LAMBDA {
                ends[which] = load<1>(line.body + static_cast<uint64_t>(at));
            });
            line.for_each_end([&](int which, int32_t at) SHEAF_INLINE_LAMBDA {
                scratch.store<1>(line.place + static_cast<uint32_t>(at), ends[which]);
            });
        }
    }

    SHEAF_HOST_DEVICE void fill_table(Scratch scratch, uint32_t thread) const {
        const uint32_t element = job_.words.divisor;
        SHEAF_ROLLED
        for (uint32_t at = thread; at < job_.dst_lines.bytes; at += block_threads) {
            const uint32_t number = job_.words.quotient(at),
                           along_src = job_.dst_lines.along_dst.quotient(number);
            const uint32_t along_dst = lesser(number - along_src * job_.dst_lines.along_dst.divisor,
                                              patch_.along_dst.length - 1);
            const uint32_t index = job_.src_lines.along_dst.quotient(along_dst),
                           row = along_dst - index * job_.src_lines.along_dst.divisor;
            const Line line(scratch, index);
            scratch.store<2>(table_at + 2 * at,
                             {line.place - line.head + at +
                              (row * patch_.along_src.length + along_src - number) * element});
        }
    }

    SHEAF_HOST_DEVICE void write(Scratch scratch, uint32_t thread) const {
        const PermuteJob::Group &group = job_.along_dst;
        const uint32_t first = group.lanes.quotient(thread),
                       at = (thread - first * group.lanes.divisor) * 4;
        // The places of the seven bytes that this thread's word may hold, in pairs.
        const Word low = scratch.load<8>(table_at + 2 * at),
                   high = scratch.load<8>(table_at + 2 * at + 8);
        const uint32_t end = first < group.rows ? all_lines_ : 0;
        SHEAF_UNROLL_TWICE
        for (uint32_t index = src_lines_ + first; index < end; index += group.rows) {
            const Line line(scratch, index);
            if (at + 4 > line.bytes)
                continue;
            const bool far = line.head >= 2;
            const uint32_t middle = far ? high.x : low.y, bits = line.head % 2 * 16;
            const uint32_t pairs[]{funnel(far ? low.y : low.x, middle, bits),
                                   funnel(middle, far ? high.y : high.x, bits)};
            uint32_t bytes[4];
            SHEAF_UNROLL
            for (uint32_t i = 0; i < 4; ++i)
                bytes[i] = scratch.load<1>(line.place + (pairs[i / 2] >> i % 2 * 16 & 0xFFFF)).x;
            store<4>(line.body + at,
                     {bytes[0] + (bytes[1] << 8) + (bytes[2] << 16) + (bytes[3] << 24)});
        }
        SHEAF_ROLLED
        for (uint32_t index = src_lines_ + thread; index < all_lines_; index += block_threads) {
            const Line line(scratch, index);
            line.for_each_end([&](int, int32_t from_body) SHEAF_INLINE_LAMBDA {
                const uint32_t byte = line.head + static_cast<uint32_t>(from_body);
                store<1>(line.body + static_cast<uint64_t>(from_body),
                         scratch.load<1>(line.place + scratch.load<2>(table_at + 2 * byte).x));
            });
        }
    }

private:
    // Its head is the bytes before its first aligned word, and its body the rest.
    struct Line {
        SHEAF_HOST_DEVICE Line(Scratch scratch, uint32_t index) {
            const Word entry = scratch.load<16>(lines_at + 16 * index);
            body = uint64_t{entry.y} << 32 | entry.x;
            bytes = entry.z;
            place = entry.w >> 2;
            head = entry.w % 4;
        }

        // Each byte that is in no whole word, with a number under 6 and its offset from the body.
        template <class Visit>
        SHEAF_HOST_DEVICE void for_each_end(const Visit &visit) const {
            SHEAF_UNROLL
            for (int i = 0; i < 3; ++i) {
                if (i < static_cast<int>(head))
                    visit(i, -1 - i);
                if (i < static_cast<int>(bytes % 4))
                    visit(3 + i, static_cast<int32_t>(bytes) - 1 - i);
            }
        }

        uintptr_t body;
        uint32_t bytes, head;
        uint32_t place; // of a source's body. For the destination, what to add to the table's
    };

    [[nodiscard]] SHEAF_HOST_DEVICE uint32_t count(const Lines &lines) const {
        return (lines.along_src.quotient(patch_.along_src.length - 1) + 1) *
               (lines.along_dst.quotient(patch_.along_dst.length - 1) + 1);
    }

    const PermuteJob &job_;
    Patch patch_;
    uint32_t src_lines_, all_lines_;
};

template <class Block>
SHEAF_HOST_DEVICE void permute_misaligned(const PermuteJob &job, const Buffers &buffers,
                                          uint32_t tile, const Block &block) {
    const MisalignedPermuteTile own(job, tile);
    for (const uint32_t thread : block)
        own.list_lines(buffers, block.scratch(), thread);
    block.sync(); // every thread reads the list
    for (const uint32_t thread : block) {
        own.read(block.scratch(), thread);
        own.fill_table(block.scratch(), thread);
    }
    await_fetches();
    block.sync(); // a word of the destination holds the loads of many threads
    for (const uint32_t thread : block)
        own.write(block.scratch(), thread);
}

} // namespace sheaf::simt
