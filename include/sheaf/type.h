/* Types describe layouts, as MPI datatypes do. An element's built-in type is called its kind.
 *
 * A type is immutable and may be shared between threads. Constructors take their arguments in MPI's
 * order and with MPI's meaning. They copy their arrays, which may be null when `count` is 0.
 *
 * Bounds are those of MPI 4.1, section 5.1. Bounds set by resized, subarray or darray carry over to
 * every type that is built from the result. Without such bounds, the extent is padded to the
 * strictest alignment of the elements, and an empty type has bounds 0 and 0. */
#ifndef SHEAF_TYPE_H
#define SHEAF_TYPE_H

#include <sheaf/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sheaf_type_s *sheaf_type;

#define SHEAF_MAX_DEPTH 256 /* constructors nested in one another */
#define SHEAF_MAX_DIMS 64   /* dimensions of a subarray, darray or strided view */

#define SHEAF_TYPE_NULL ((sheaf_type)0)
#define SHEAF_BYTE ((sheaf_type)1)
#define SHEAF_BOOL ((sheaf_type)2)
#define SHEAF_INT8 ((sheaf_type)3)
#define SHEAF_INT16 ((sheaf_type)4)
#define SHEAF_INT32 ((sheaf_type)5)
#define SHEAF_INT64 ((sheaf_type)6)
#define SHEAF_INT128 ((sheaf_type)7)
#define SHEAF_UINT8 ((sheaf_type)8)
#define SHEAF_UINT16 ((sheaf_type)9)
#define SHEAF_UINT32 ((sheaf_type)10)
#define SHEAF_UINT64 ((sheaf_type)11)
#define SHEAF_FLOAT16 ((sheaf_type)12)
#define SHEAF_BFLOAT16 ((sheaf_type)13)
#define SHEAF_FLOAT ((sheaf_type)14)
#define SHEAF_DOUBLE ((sheaf_type)15)
#define SHEAF_LONG_DOUBLE ((sheaf_type)16)
#define SHEAF_FLOAT128 ((sheaf_type)17)
#define SHEAF_COMPLEX_FLOAT ((sheaf_type)18)
#define SHEAF_COMPLEX_DOUBLE ((sheaf_type)19)
#define SHEAF_COMPLEX_LONG_DOUBLE ((sheaf_type)20)
#define SHEAF_COMPLEX_FLOAT128 ((sheaf_type)21)
/* A value and its location, laid out as a C struct, for SHEAF_MINLOC and SHEAF_MAXLOC. */
#define SHEAF_FLOAT_INT ((sheaf_type)22)
#define SHEAF_DOUBLE_INT ((sheaf_type)23)
#define SHEAF_LONG_INT ((sheaf_type)24)
#define SHEAF_2INT ((sheaf_type)25)
#define SHEAF_SHORT_INT ((sheaf_type)26)
#define SHEAF_LONG_DOUBLE_INT ((sheaf_type)27)
#define SHEAF_2FLOAT ((sheaf_type)28)
#define SHEAF_2DOUBLE ((sheaf_type)29)

typedef enum sheaf_order { SHEAF_ORDER_C = 0, SHEAF_ORDER_FORTRAN = 1 } sheaf_order;

enum {
    SHEAF_DISTRIBUTE_BLOCK = 0,
    SHEAF_DISTRIBUTE_CYCLIC = 1,
    SHEAF_DISTRIBUTE_NONE = 2,
    SHEAF_DISTRIBUTE_DEFAULT = -1 /* as a block size */
};

sheaf_status sheaf_type_contiguous(int64_t count, sheaf_type old, sheaf_type *out);

/* Strides and offsets are in extents of `old`. */
sheaf_status sheaf_type_vector(int64_t count, int64_t length, int64_t stride, sheaf_type old,
                               sheaf_type *out);
sheaf_status sheaf_type_indexed(int64_t count, const int64_t *lengths, const int64_t *offsets,
                                sheaf_type old, sheaf_type *out);
sheaf_status sheaf_type_indexed_block(int64_t count, int64_t length, const int64_t *offsets,
                                      sheaf_type old, sheaf_type *out);

/* Strides and offsets are in bytes. With a null buffer, offsets may be absolute addresses. */
sheaf_status sheaf_type_hvector(int64_t count, int64_t length, int64_t stride, sheaf_type old,
                                sheaf_type *out);
sheaf_status sheaf_type_hindexed(int64_t count, const int64_t *lengths, const int64_t *offsets,
                                 sheaf_type old, sheaf_type *out);
sheaf_status sheaf_type_hindexed_block(int64_t count, int64_t length, const int64_t *offsets,
                                       sheaf_type old, sheaf_type *out);
sheaf_status sheaf_type_struct(int64_t count, const int64_t *lengths, const int64_t *offsets,
                               const sheaf_type *types, sheaf_type *out);

/* A rectangular part of an array. Its bounds are those of the whole array. */
sheaf_status sheaf_type_subarray(int ndims, const int64_t *sizes, const int64_t *subsizes,
                                 const int64_t *starts, sheaf_order order, sheaf_type old,
                                 sheaf_type *out);

/* The part of an array that `rank` holds in a row-major grid of `size` processes. */
sheaf_status sheaf_type_darray(int size, int rank, int ndims, const int64_t *sizes,
                               const int *distributions, const int64_t *blocks, const int *grid,
                               sheaf_order order, sheaf_type old, sheaf_type *out);

/* A strided view, as in NumPy, DLPack or mdspan. The last dimension varies fastest in the packed
 * bytes. With 0 dimensions, the view is a scalar. */
sheaf_status sheaf_type_strided(int ndims, const int64_t *shape, const int64_t *byte_strides,
                                sheaf_type old, sheaf_type *out);

sheaf_status sheaf_type_resized(sheaf_type old, int64_t lb, int64_t extent, sheaf_type *out);
sheaf_status sheaf_type_dup(sheaf_type old, sheaf_type *out);

/* Frees the type, and sets *type to SHEAF_TYPE_NULL. This is safe while derived types, plans or
 * queued work still use it. However, a CUDA graph that captured a call with this type must not run
 * afterwards. For a null or built-in type, it only clears *type. */
sheaf_status sheaf_type_free(sheaf_type *type);

sheaf_status sheaf_type_size(sheaf_type type, int64_t *size);
sheaf_status sheaf_type_extent(sheaf_type type, int64_t *lb, int64_t *extent);
sheaf_status sheaf_type_true_extent(sheaf_type type, int64_t *lb, int64_t *extent);

/* The packed bytes of `count` copies of a type are their elements, in order and without gaps. The
 * calls below look at the range [offset, offset + bytes) of the packed bytes. */

/* Shortens the range to end on an element boundary, as arithmetic requires, and gives its length.
 * `offset` must be on an element boundary. */
sheaf_status sheaf_type_whole_elements(sheaf_type type, int64_t count, int64_t offset,
                                       int64_t bytes, int64_t *whole_bytes);

/* A run of contiguous bytes, which starts `offset` bytes from the buffer. Consecutive segments may
 * be adjacent in memory. */
typedef struct sheaf_segment {
    int64_t offset;
    int64_t bytes;
} sheaf_segment;

sheaf_status sheaf_type_segment_count(sheaf_type type, int64_t count, int64_t offset, int64_t bytes,
                                      int64_t *segments);

/* Writes the first segments of the range, up to `capacity` of them, without walking the bytes
 * before `offset`. To continue, call again at offset + *covered_bytes. */
sheaf_status sheaf_type_segments(sheaf_type type, int64_t count, int64_t offset, int64_t bytes,
                                 sheaf_segment *segments, int64_t capacity, int64_t *written,
                                 int64_t *covered_bytes);

/* The next two calls set *needed to the size of their result. To ask only for that size, pass a
 * null buffer and a capacity of 0. Any other buffer that is too small gives SHEAF_ERR_TRUNCATED. */

/* Describes the simplified layout that sheaf stores for the type (its normal form), as text for
 * people to read. *needed includes the terminating zero. */
sheaf_status sheaf_type_describe(sheaf_type type, char *text, int64_t capacity, int64_t *needed);

/* Writes bytes from which any process, and any later release, can load the same type: see
 * doc/format.md. */
sheaf_status sheaf_type_serialize(sheaf_type type, void *bytes, int64_t capacity, int64_t *needed);

/* `bytes` needs no alignment. `size` may exceed the type's length; the extra bytes are not read. */
sheaf_status sheaf_type_deserialize(const void *bytes, int64_t size, sheaf_type *out);

#ifdef __cplusplus
}
#endif
#endif
