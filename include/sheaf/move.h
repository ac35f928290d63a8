/* A move copies data from one layout to another: it is a pack, an unpack or a copy. On the GPU it
 * is one launch, whatever its layouts, with two exceptions: arithmetic in which a destination
 * element may repeat, and a layout that spans several kinds of memory.
 *
 * - Buffers need no alignment. Use a null buffer with a type whose offsets are absolute addresses.
 * - Gaps are never written. They may be read, within an allocation that the layout touches.
 * - Source and destination must not share a byte, but may interleave in one array.
 * - With SHEAF_REPLACE, element kinds are ignored, and a range may begin and end at any byte. If
 *   the destination lists a byte several times, that byte gets one of its source bytes.
 * - With any other op, a range must hold whole elements, of the same kinds on both sides. If the
 *   destination lists an element several times, its sources are applied in packed order. */
#ifndef SHEAF_MOVE_H
#define SHEAF_MOVE_H

#include <sheaf/queue.h>
#include <sheaf/type.h>

#ifdef __cplusplus
extern "C" {
#endif

/* destination = destination OP source. The result has the same bits on every run, on host or GPU,
 * except for NaN payloads. Integers wrap, and nothing is fused or flushed to zero. Logical ops give
 * 0 or 1. MIN and MAX give NaN if either side is NaN, and order -0 below +0. In MINLOC and MAXLOC a
 * NaN wins; between two equal values, or two NaNs, the pair with the lower location wins. The
 * comments below say which kinds each group of ops accepts. */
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

/* These move the range [offset, offset + bytes) of the packed bytes (see sheaf/type.h). `packed`
 * holds only that range. */
sheaf_status sheaf_pack(const void *src, int64_t count, sheaf_type type, int64_t offset,
                        int64_t bytes, void *packed, sheaf_queue queue);
sheaf_status sheaf_unpack(const void *packed, void *dst, int64_t count, sheaf_type type,
                          int64_t offset, int64_t bytes, sheaf_op op, sheaf_queue queue);

/* Copies the whole source. If the destination is smaller, the call fails with SHEAF_ERR_TRUNCATED.
 * If it is larger, the rest of it is left untouched. */
sheaf_status sheaf_copy(const void *src, int64_t src_count, sheaf_type src_type, void *dst,
                        int64_t dst_count, sheaf_type dst_type, sheaf_op op, sheaf_queue queue);

/* An index list selects the copies of the type on one side of a move: copy i is values[i] extents
 * from the buffer. The values, and the count if given, are read when the move runs, so an earlier
 * kernel may write them.
 *
 * An index outside [0, bound) is skipped, and the other copies still move. If the count is negative
 * or above the side's count, nothing moves. In both cases sheaf_queue_wait returns
 * SHEAF_ERR_ARGUMENT; with a null queue, the call itself does. */
typedef struct sheaf_indices {
    size_t struct_size;
    const void *values; /* as many as the side's count */
    const void *count;  /* how many of them are in use; null for all */
    int64_t bound;      /* the buffer holds this many copies */
    sheaf_type type;    /* of the values and the count: SHEAF_INT32 or SHEAF_INT64 */
    int64_t unique;     /* 1 promises that no index repeats, so arithmetic needs no sort */
} sheaf_indices;

/* Use as the type of one side: that side is `count` contiguous bytes, which hold elements of the
 * other side's kinds. */
#define SHEAF_PACKED ((sheaf_type)255)

/* Use as `bytes`: all of the source's packed bytes from src_offset on. sheaf_copy's rule applies if
 * the destination is smaller or larger. */
#define SHEAF_ALL_BYTES ((int64_t)-1)

/* The general move: `bytes` bytes, from src_offset in the source's packed bytes to dst_offset in
 * the destination's. */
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
