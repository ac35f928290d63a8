/* Moves carry bytes from one layout to another. On the GPU a move is one launch, whatever its
 * layouts, unless arithmetic may meet a target twice or a layout spans several kinds of memory.
 *
 * - Buffers need no alignment. A null buffer goes with a type of absolute addresses.
 * - Gaps are never written. They may be read, within an allocation that the layout touches.
 * - Source and destination share no byte, but may interleave in one array.
 * - With SHEAF_REPLACE, element kinds are ignored and a range may begin and end anywhere. A target
 *   that repeats gets each byte from one of its sources.
 * - With arithmetic, a range holds whole elements of the same kinds on both sides. A target that
 *   repeats takes its sources in the order of the stream. */
#ifndef SHEAF_MOVE_H
#define SHEAF_MOVE_H

#include <sheaf/queue.h>
#include <sheaf/type.h>

#ifdef __cplusplus
extern "C" {
#endif

/* target = target OP source, with the same bits on every run, host or GPU, NaN payloads aside.
 * Integers wrap, and nothing is fused or flushed to zero. Logical ops give 0 or 1. MIN and MAX give
 * NaN if either side is NaN, and order -0 below +0. In MINLOC and MAXLOC a NaN wins, and of two
 * equal values, or two NaNs, the pair with the lower location wins. */
typedef enum sheaf_op {
    SHEAF_REPLACE = 0, /* everything */
    SHEAF_SUM = 1,     /* integers, floats, complex */
    SHEAF_PROD = 2,
    SHEAF_MIN = 3, /* integers, floats */
    SHEAF_MAX = 4,
    SHEAF_LAND = 5, /* integers, SHEAF_BOOL */
    SHEAF_LOR = 6,
    SHEAF_LXOR = 7,
    SHEAF_BAND = 8, /* integers, SHEAF_BYTE */
    SHEAF_BOR = 9,
    SHEAF_BXOR = 10,
    SHEAF_MINLOC = 11, /* pairs */
    SHEAF_MAXLOC = 12
} sheaf_op;

/* [offset, offset + bytes) is a range of the packed stream; `packed` holds just that range. */
sheaf_status sheaf_pack(const void *src, int64_t count, sheaf_type type, int64_t offset,
                        int64_t bytes, void *packed, sheaf_queue queue);
sheaf_status sheaf_unpack(const void *packed, void *dst, int64_t count, sheaf_type type,
                          int64_t offset, int64_t bytes, sheaf_op op, sheaf_queue queue);

/* The whole source. A smaller destination is SHEAF_ERR_TRUNCATED; a larger one keeps its tail. */
sheaf_status sheaf_copy(const void *src, int64_t src_count, sheaf_type src_type, void *dst,
                        int64_t dst_count, sheaf_type dst_type, sheaf_op op, sheaf_queue queue);

/* Picks the copies of a side's type: copy i lies values[i] extents from the buffer. The values, and
 * the count if given, are read when the move runs, so an earlier kernel may write them.
 *
 * An index outside [0, bound) moves nothing, while the others move. A count outside [0, the side's
 * count] moves nothing at all. Either is SHEAF_ERR_ARGUMENT from sheaf_queue_wait, or from the call
 * itself if it has no queue. */
typedef struct sheaf_indices {
    size_t struct_size;
    const void *values; /* as many as the side's count */
    const void *count;  /* how many of them are in use; null for all */
    int64_t bound;      /* the buffer holds this many copies */
    sheaf_type type;    /* of the values and the count: SHEAF_INT32 or SHEAF_INT64 */
    int64_t unique;     /* 1 promises that no index repeats, which spares arithmetic a sort */
} sheaf_indices;

/* As a side's type: `count` contiguous bytes that hold elements of the other side's kinds. */
#define SHEAF_PACKED ((sheaf_type)255)

/* As `bytes`: the source's stream from src_offset to its end, with sheaf_copy's rule for sizes. */
#define SHEAF_ALL_BYTES ((int64_t)-1)

/* The general move: `bytes` from src_offset of one stream to dst_offset of another. */
typedef struct sheaf_move {
    size_t struct_size;
    const void *src;
    int64_t src_count;
    sheaf_type src_type;
    int64_t src_offset;
    const sheaf_indices *src_indices; /* null: the copies are consecutive */
    void *dst;
    int64_t dst_count;
    sheaf_type dst_type;
    int64_t dst_offset;
    const sheaf_indices *dst_indices;
    int64_t bytes;
    sheaf_op op;
    int32_t reserved; /* 0 */
} sheaf_move;

sheaf_status sheaf_move_run(const sheaf_move *move, sheaf_queue queue);

#ifdef __cplusplus
}
#endif
#endif
