/* A move copies data from one layout to another: it is a pack, an unpack or a copy. On the GPU it
 * is one launch, whatever its layouts, with two exceptions: arithmetic that must sort its targets
 * (see SHEAF_MOVE_UNORDERED), and a layout that spans several kinds of memory.
 *
 * - Buffers need no alignment. Use a null buffer with a type whose offsets are absolute addresses.
 * - Gaps are never written. They may be read, within an allocation that the layout touches.
 * - Source and destination must not share a byte, but may interleave in one array.
 * - With SHEAF_REPLACE, element kinds are ignored, and a range may begin and end at any byte. If
 *   the destination lists a byte several times, that byte gets one of its source bytes. So a plain
 *   copy from floats to doubles moves bytes, and converts nothing: sheaf_transform does that.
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
 * except for NaN payloads and with SHEAF_MOVE_UNORDERED. Integers wrap, and nothing is fused or
 * flushed to zero. Logical ops give 0 or 1. MIN and MAX give NaN if either side is NaN, and order
 * -0 below +0. In MINLOC and MAXLOC a NaN wins; between two equal values, or two NaNs, the pair
 * with the lower location wins. The comments below say which kinds each group of ops accepts. */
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

/* An index list selects the copies of the type on one side of a move: copy i is *first + values[i]
 * extents from the buffer. The values, the count and `first` may be in any kind of memory. They are
 * read when the move runs, so an earlier kernel may write them.
 *
 * An index outside [0, bound) is skipped, and the other copies still move. If the count is negative
 * or above the side's count, nothing moves. In both cases sheaf_queue_wait returns
 * SHEAF_ERR_ARGUMENT; with a null queue, the call itself does. */
typedef struct sheaf_indices {
    size_t struct_size;
    /* As many as the side's count. If `count` or `first` is given, null stands for 0, 1, 2... */
    const void *values;
    const void *count; /* how many of them are in use; null for all */
    int64_t bound;     /* the buffer holds this many copies */
    sheaf_type type;   /* of the values, the count and `first`: SHEAF_INT32 or SHEAF_INT64 */
    int64_t unique;    /* 1 promises that no index repeats, so arithmetic needs no sort */
    const void *first; /* one number, which is added to every index; null for 0 */
    /* 1 promises that the values do not change while a plan or an exchange holds this list, so that
     * its arithmetic can be ordered once. Its count still may. For a destination's list, the call
     * that creates or rebinds waits for its queue, and reads all the values, also those that are
     * not in use. sheaf_move_run ignores this member. */
    int64_t constant;
} sheaf_indices;

/* A transform converts, scales and shifts floating-point numbers as they move.
 *
 * Each side must hold one kind: SHEAF_FLOAT16, _BFLOAT16, _FLOAT, _DOUBLE, or _COMPLEX_FLOAT or
 * _COMPLEX_DOUBLE, which count as two reals. Real i of the source becomes real i of the
 * destination. It is widened to double, multiplied by the scale, added to the shift, rounded to the
 * destination's kind (to nearest, ties to even), and then given to the op. An absent step is
 * skipped, so a sign flip keeps the sign of zero right. Nothing is fused, and host and GPU give the
 * same bits, except for NaN payloads. The op sees the destination's kind, so a complex product
 * stays complex.
 *
 * `bytes` and src_offset count the source's bytes, and dst_offset the destination's. All must
 * be whole reals. With SHEAF_ALL_BYTES both sides must hold the same number of reals from their
 * offsets on, but a SHEAF_PACKED destination may be larger.
 *
 * The scale and the shift may be in any kind of memory, and are read when the move runs. Pageable
 * ones are read during the call that starts the move, which does not block for that, and a graph
 * keeps the values of its capture. Beyond 32 pageable numbers in a move or a plan, they take
 * launches of their own. Plans and exchanges copy this struct, but not those numbers. */
typedef struct sheaf_transform {
    size_t struct_size;
    /* Real i of the source side uses entry i % period, where i counts from the side's start,
     * whatever the offset. 0 counts as 1. */
    int64_t period;
    const double *scale; /* null, or `period` numbers */
    const double *shift; /* likewise */
    /* The kind that a SHEAF_PACKED side or a message holds. Null stands for the other side's. */
    sheaf_type wire;
} sheaf_transform;

/* Use as the type of one side: that side is `count` contiguous bytes, which hold elements of the
 * other side's kinds. */
#define SHEAF_PACKED ((sheaf_type)255)

/* Use as `bytes`: all of the source's packed bytes from src_offset on. sheaf_copy's rule applies if
 * the destination is smaller or larger. */
#define SHEAF_ALL_BYTES ((int64_t)-1)

enum {
    /* The caller accepts any order among the sources of one target, so a sum of floats may round
     * differently from run to run. The GPU then adds floats and doubles with atomic instructions.
     *
     * Without this flag, arithmetic whose targets may repeat is kept in order. The GPU still uses
     * atomics where the order cannot matter, as in most integer ops, MIN and MAX. Otherwise a plan
     * orders the targets once if it knows them (see sheaf/plan.h), and if not, they are sorted at
     * each run. */
    SHEAF_MOVE_UNORDERED = 1
};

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
    int32_t reserved;                 /* 0 */
    const sheaf_transform *transform; /* may be null */
    int64_t flags;                    /* 0, or SHEAF_MOVE_UNORDERED */
} sheaf_move;

sheaf_status sheaf_move_run(const sheaf_move *move, sheaf_queue queue);

#ifdef __cplusplus
}
#endif
#endif
