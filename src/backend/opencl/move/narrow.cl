// The tiles for short misaligned runs. The layout is accessed a byte or two at a time, and the
// contiguous side in aligned 16-byte words. The two meet in local memory.

typedef struct {
    uint words, first, length;
    Address dense;
} NarrowTile;

// Tiles follow the alignment of the contiguous side, so the first may begin before the move.
INLINE NarrowTile narrow_tile(JOB NarrowJob *job, Address dense, uint tile, int width) {
    const uint words = job->row_words * narrow_rows;
    return (NarrowTile){words, tile * words - (uint)(dense % 16) / width, job->maps.length,
                        dense / 16 * 16 + (ulong)tile * words * width};
}

// A word before the move wraps round to a large number.
INLINE bool narrow_has(NarrowTile tile, uint word) {
    return tile.first + word < tile.length;
}

INLINE bool narrow_is_whole(NarrowTile tile) {
    return narrow_has(tile, 0) && narrow_has(tile, tile.words - 1);
}

INLINE void copy_dense(NarrowTile tile, local uchar *scratch, int width, bool writing) {
    const bool whole = narrow_is_whole(tile);
    const int step = whole ? 16 : width;
    for (uint at = get_local_id(0) * step; at < tile.words * width; at += block_threads * step) {
        if (!whole && !narrow_has(tile, at / width))
            continue;
        if (writing)
            store(tile.dense + at, step, load_local(scratch + at, step));
        else
            store_local(scratch + at, step, load(tile.dense + at, step));
    }
}

INLINE void gather_layout(JOB NarrowJob *job, Buffers buffers, NarrowTile tile,
                          local uchar *scratch, int width) {
    const uint thread = get_local_id(0);
    // A work-item keeps to one byte of the record, so it needs one address and then only additions.
    if (job->periodic && narrow_is_whole(tile)) {
        const uint row_words = job->row_words;
        const long stride = job->row_stride;
        if (thread >= row_words)
            return;
        const Address at = walk_map(buffers.bases, &job->maps.src, buffers.src, tile.first + thread,
                                    tile.length, lookups_own)
                               .address[0];
        uint loaded[narrow_rows];
#pragma unroll
        for (int row = 0; row < narrow_rows; ++row)
            loaded[row] = load(at + row * stride, width).x;
#pragma unroll
        for (int row = 0; row < narrow_rows; ++row)
            store_local(scratch + (row * row_words + thread) * width, width,
                        (Word)(loaded[row], 0));
        return;
    }
#pragma unroll 2
    for (int row = 0; row < narrow_rows; row += walked) {
        const uint word = first_of_thread(narrow_rows) + row * lanes;
        const Walk src = walk_map(buffers.bases, &job->maps.src, buffers.src, tile.first + word,
                                  tile.length, lookups_own);
        Word words[walked];
        load_walked(&src, width, words);
        EACH_WALKED (i)
            store_local(scratch + (word + i * lanes) * width, width, words[i]);
    }
}

INLINE void scatter_layout(JOB NarrowJob *job, Buffers buffers, NarrowTile tile,
                           local const uchar *scratch, int width) {
#pragma unroll 1
    for (int row = 0; row < narrow_rows; row += walked) {
        const uint word = first_of_thread(narrow_rows) + row * lanes;
        const Walk dst = walk_map(buffers.bases, &job->maps.dst, buffers.dst, tile.first + word,
                                  tile.length, lookups_own);
        EACH_WALKED (i)
            if (narrow_has(tile, word + i * lanes))
                store(dst.address[i], width,
                      load_local(scratch + (word + i * lanes) * width, width));
    }
}
