// The tile for nests that are dense along different axes. It is read along the source's, written
// along the destination's, and turned in local memory.

typedef struct {
    Address src, dst;
    uint src_length, dst_length;
} TransposeTile;

INLINE uint take_counter(JOB Divider32 *count, uint *tile) {
    const uint whole = *tile;
    *tile = quotient32(count, whole);
    return whole - *tile * count->divisor;
}

// Moves to this tile along one axis, and returns its length there.
INLINE uint enter_axis(JOB TiledAxis *axis, uint *tile, TransposeTile *own) {
    const long first = (long)take_counter(&axis->tiles, tile) << axis->shift;
    own->src += first * axis->src_stride;
    own->dst += first * axis->dst_stride;
    return min(axis->count - first, 1L << axis->shift);
}

INLINE TransposeTile transpose_tile(JOB TransposeJob *job, Buffers buffers, uint tile) {
    TransposeTile own = {buffers.src, buffers.dst, 0, 0};
    own.dst_length = enter_axis(&job->along_dst, &tile, &own);
    own.src_length = enter_axis(&job->along_src, &tile, &own);
    for (int depth = 0; depth < job->rank; ++depth) {
        const long steps = take_counter(&job->outer[depth].count, &tile);
        own.src += steps * job->outer[depth].src_stride;
        own.dst += steps * job->outer[depth].dst_stride;
    }
    return own;
}

INLINE int transposed_of_thread(int width) {
    return width == 16 ? 8 : 16;
}

// One spare word after every 32 elements keeps a column's elements in different banks.
INLINE uint padded(uint element, int width) {
    return element * width + element / 32 * max(width, 4);
}

INLINE void read_transposed(JOB TransposeJob *job, TransposeTile tile, local uchar *scratch,
                            int width) {
    enum { batch = 8 };
    const uint shift = job->along_src.shift, other_shift = job->along_dst.shift;
    const int dense = job->along_src.src_stride;
    const long across = job->along_dst.src_stride;
    for (int done = 0; done < transposed_of_thread(width); done += batch) {
        Word words[batch];
#pragma unroll
        for (int i = 0; i < batch; ++i) {
            const uint element = (done + i) * block_threads + get_local_id(0);
            const uint a = element & ((1U << shift) - 1), b = element >> shift;
            words[i] = a < tile.src_length && b < tile.dst_length
                           ? load(tile.src + (int)a * dense + b * across, width)
                           : (Word)(0);
        }
#pragma unroll
        for (int i = 0; i < batch; ++i) {
            const uint element = (done + i) * block_threads + get_local_id(0);
            const uint a = element & ((1U << shift) - 1), b = element >> shift;
            store_local(scratch + padded(a << other_shift | b, width), width, words[i]);
        }
    }
}

INLINE void write_transposed(JOB TransposeJob *job, TransposeTile tile, local const uchar *scratch,
                             int width) {
    const uint shift = job->along_dst.shift;
    const int dense = job->along_dst.dst_stride;
    const long across = job->along_src.dst_stride;
#pragma unroll 4
    for (int i = 0; i < transposed_of_thread(width); ++i) {
        const uint element = i * block_threads + get_local_id(0);
        const uint a = element >> shift, b = element & ((1U << shift) - 1);
        if (a < tile.src_length && b < tile.dst_length)
            store(tile.dst + (int)b * dense + a * across, width,
                  load_local(scratch + padded(element, width), width));
    }
}
