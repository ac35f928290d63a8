/* The interface of yaksa 0.4, implemented by sheaf: see doc/yaksa.md.
 *
 * Every call is thread-safe and never aborts. If it refuses its arguments, it leaves its outputs
 * and buffers untouched. Any `info` may be null. */
#ifndef YAKSA_H
#define YAKSA_H

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>
#include <sys/uio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier, modernize-use-using, performance-enum-size) */

#define YAKSA_RELEASE_TYPE_ALPHA 0
#define YAKSA_RELEASE_TYPE_BETA 1
#define YAKSA_RELEASE_TYPE_RC 2
#define YAKSA_RELEASE_TYPE_PATCH 3
#define YAKSA_CALC_VERSION(major, minor, revision, release_type, patch)                            \
    ((patch) + 100 * (release_type) + 1000 * (revision) + 100000 * (minor) + 10000000 * (major))

/* The version of yaksa's interface, not of sheaf. */
#define YAKSA_VERSION "0.4"
#define YAKSA_NUMVERSION YAKSA_CALC_VERSION(0, 4, 0, YAKSA_RELEASE_TYPE_PATCH, 0)

#define YAKSA_SUCCESS 0
#define YAKSA_ERR__OUT_OF_MEM 1
#define YAKSA_ERR__INTERNAL 2      /* the GPU, its driver or the library failed */
#define YAKSA_ERR__NOT_SUPPORTED 3 /* the arguments were refused */

typedef uint64_t yaksa_op_t;
#define YAKSA_OP__MAX ((yaksa_op_t)0)
#define YAKSA_OP__MIN ((yaksa_op_t)1)
#define YAKSA_OP__SUM ((yaksa_op_t)2)
#define YAKSA_OP__PROD ((yaksa_op_t)3)
#define YAKSA_OP__LAND ((yaksa_op_t)4)
#define YAKSA_OP__BAND ((yaksa_op_t)5)
#define YAKSA_OP__LOR ((yaksa_op_t)6)
#define YAKSA_OP__BOR ((yaksa_op_t)7)
#define YAKSA_OP__LXOR ((yaksa_op_t)8)
#define YAKSA_OP__BXOR ((yaksa_op_t)9)
#define YAKSA_OP__REPLACE ((yaksa_op_t)10)
#define YAKSA_OP__LAST ((yaksa_op_t)11)

/* The null type is the empty one: it has size 0 and bounds 0 and 0. */
typedef uint64_t yaksa_type_t;
#define YAKSA_TYPE__NULL ((yaksa_type_t)0)
#define YAKSA_TYPE___BOOL ((yaksa_type_t)1)
#define YAKSA_TYPE__CHAR ((yaksa_type_t)2)
#define YAKSA_TYPE__SIGNED_CHAR ((yaksa_type_t)3)
#define YAKSA_TYPE__UNSIGNED_CHAR ((yaksa_type_t)4)
#define YAKSA_TYPE__WCHAR_T ((yaksa_type_t)5)
#define YAKSA_TYPE__INT8_T ((yaksa_type_t)6)
#define YAKSA_TYPE__INT16_T ((yaksa_type_t)7)
#define YAKSA_TYPE__INT32_T ((yaksa_type_t)8)
#define YAKSA_TYPE__INT64_T ((yaksa_type_t)9)
#define YAKSA_TYPE__UINT8_T ((yaksa_type_t)10)
#define YAKSA_TYPE__UINT16_T ((yaksa_type_t)11)
#define YAKSA_TYPE__UINT32_T ((yaksa_type_t)12)
#define YAKSA_TYPE__UINT64_T ((yaksa_type_t)13)
#define YAKSA_TYPE__INT ((yaksa_type_t)14)
#define YAKSA_TYPE__UNSIGNED ((yaksa_type_t)15)
#define YAKSA_TYPE__SHORT ((yaksa_type_t)16)
#define YAKSA_TYPE__UNSIGNED_SHORT ((yaksa_type_t)17)
#define YAKSA_TYPE__LONG ((yaksa_type_t)18)
#define YAKSA_TYPE__UNSIGNED_LONG ((yaksa_type_t)19)
#define YAKSA_TYPE__LONG_LONG ((yaksa_type_t)20)
#define YAKSA_TYPE__UNSIGNED_LONG_LONG ((yaksa_type_t)21)
#define YAKSA_TYPE__INT_FAST8_T ((yaksa_type_t)22)
#define YAKSA_TYPE__INT_FAST16_T ((yaksa_type_t)23)
#define YAKSA_TYPE__INT_FAST32_T ((yaksa_type_t)24)
#define YAKSA_TYPE__INT_FAST64_T ((yaksa_type_t)25)
#define YAKSA_TYPE__UINT_FAST8_T ((yaksa_type_t)26)
#define YAKSA_TYPE__UINT_FAST16_T ((yaksa_type_t)27)
#define YAKSA_TYPE__UINT_FAST32_T ((yaksa_type_t)28)
#define YAKSA_TYPE__UINT_FAST64_T ((yaksa_type_t)29)
#define YAKSA_TYPE__INT_LEAST8_T ((yaksa_type_t)30)
#define YAKSA_TYPE__INT_LEAST16_T ((yaksa_type_t)31)
#define YAKSA_TYPE__INT_LEAST32_T ((yaksa_type_t)32)
#define YAKSA_TYPE__INT_LEAST64_T ((yaksa_type_t)33)
#define YAKSA_TYPE__UINT_LEAST8_T ((yaksa_type_t)34)
#define YAKSA_TYPE__UINT_LEAST16_T ((yaksa_type_t)35)
#define YAKSA_TYPE__UINT_LEAST32_T ((yaksa_type_t)36)
#define YAKSA_TYPE__UINT_LEAST64_T ((yaksa_type_t)37)
#define YAKSA_TYPE__BYTE ((yaksa_type_t)38)
#define YAKSA_TYPE__INTMAX_T ((yaksa_type_t)39)
#define YAKSA_TYPE__UINTMAX_T ((yaksa_type_t)40)
#define YAKSA_TYPE__SIZE_T ((yaksa_type_t)41)
#define YAKSA_TYPE__INTPTR_T ((yaksa_type_t)42)
#define YAKSA_TYPE__UINTPTR_T ((yaksa_type_t)43)
#define YAKSA_TYPE__PTRDIFF_T ((yaksa_type_t)44)
#define YAKSA_TYPE__FLOAT ((yaksa_type_t)45)
#define YAKSA_TYPE__DOUBLE ((yaksa_type_t)46)
#define YAKSA_TYPE__LONG_DOUBLE ((yaksa_type_t)47)
#define YAKSA_TYPE__C_COMPLEX ((yaksa_type_t)48)
#define YAKSA_TYPE__C_DOUBLE_COMPLEX ((yaksa_type_t)49)
#define YAKSA_TYPE__C_LONG_DOUBLE_COMPLEX ((yaksa_type_t)50)
/* Each pair is a C struct of two elements. */
#define YAKSA_TYPE__FLOAT_INT ((yaksa_type_t)51)
#define YAKSA_TYPE__DOUBLE_INT ((yaksa_type_t)52)
#define YAKSA_TYPE__LONG_INT ((yaksa_type_t)53)
#define YAKSA_TYPE__2INT ((yaksa_type_t)54)
#define YAKSA_TYPE__SHORT_INT ((yaksa_type_t)55)
#define YAKSA_TYPE__LONG_DOUBLE_INT ((yaksa_type_t)56)

typedef enum yaksa_subarray_order_e {
    YAKSA_SUBARRAY_ORDER__C = 0,
    YAKSA_SUBARRAY_ORDER__FORTRAN = 1
} yaksa_subarray_order_e;

/* The null request stands for work that is already complete. */
typedef uint64_t yaksa_request_t;
#define YAKSA_REQUEST__NULL ((yaksa_request_t)0)

typedef void *yaksa_info_t;
#define YAKSA_INFO_MAX_KEYLEN 256

/* NOLINTEND(bugprone-reserved-identifier, modernize-use-using, performance-enum-size) */

/* Calls of these two may be nested. The hints given to yaksa_init apply to every call until the
 * last yaksa_finalize. */
int yaksa_init(yaksa_info_t info);
int yaksa_finalize(void);

/* These work before yaksa_init. Unknown keys are ignored. */
int yaksa_info_create(yaksa_info_t *info);
int yaksa_info_keyval_append(yaksa_info_t info, const char *key, const void *value,
                             unsigned int length);
int yaksa_info_free(yaksa_info_t info);

/* Constructors take MPI's arguments. Unlike in MPI, a type's bounds enclose those of all its
 * blocks, whether or not a resize set them, and only a struct's extent is padded. */
int yaksa_type_create_contig(intptr_t count, yaksa_type_t old, yaksa_info_t info,
                             yaksa_type_t *type);
int yaksa_type_create_dup(yaksa_type_t old, yaksa_info_t info, yaksa_type_t *type);
int yaksa_type_create_vector(intptr_t count, intptr_t length, intptr_t stride, yaksa_type_t old,
                             yaksa_info_t info, yaksa_type_t *type);
int yaksa_type_create_hvector(intptr_t count, intptr_t length, intptr_t stride, yaksa_type_t old,
                              yaksa_info_t info, yaksa_type_t *type);
int yaksa_type_create_indexed_block(intptr_t count, intptr_t length, const intptr_t *offsets,
                                    yaksa_type_t old, yaksa_info_t info, yaksa_type_t *type);
int yaksa_type_create_hindexed_block(intptr_t count, intptr_t length, const intptr_t *offsets,
                                     yaksa_type_t old, yaksa_info_t info, yaksa_type_t *type);
int yaksa_type_create_indexed(intptr_t count, const intptr_t *lengths, const intptr_t *offsets,
                              yaksa_type_t old, yaksa_info_t info, yaksa_type_t *type);
int yaksa_type_create_hindexed(intptr_t count, const intptr_t *lengths, const intptr_t *offsets,
                               yaksa_type_t old, yaksa_info_t info, yaksa_type_t *type);
int yaksa_type_create_struct(intptr_t count, const intptr_t *lengths, const intptr_t *offsets,
                             const yaksa_type_t *types, yaksa_info_t info, yaksa_type_t *type);
int yaksa_type_create_resized(yaksa_type_t old, intptr_t lb, intptr_t extent, yaksa_info_t info,
                              yaksa_type_t *type);
int yaksa_type_create_subarray(int ndims, const intptr_t *sizes, const intptr_t *subsizes,
                               const intptr_t *starts, yaksa_subarray_order_e order,
                               yaksa_type_t old, yaksa_info_t info, yaksa_type_t *type);

int yaksa_type_get_size(yaksa_type_t type, uintptr_t *size);
int yaksa_type_get_extent(yaksa_type_t type, intptr_t *lb, intptr_t *extent);
int yaksa_type_get_true_extent(yaksa_type_t type, intptr_t *lb, intptr_t *extent);

/* Safe while derived types or queued work still use the type. Freeing a null or built-in type does
 * nothing. */
int yaksa_type_free(yaksa_type_t type);

/* These move as many whole elements as fit, starting at byte `offset` of the packed bytes of
 * `count` copies, and set *done to the number of bytes moved. The op combines the data into the
 * buffer that is written: `packed` in a pack, and `target` in an unpack. */
int yaksa_pack(const void *source, uintptr_t count, yaksa_type_t type, uintptr_t offset,
               void *packed, uintptr_t capacity, uintptr_t *done, yaksa_info_t info, yaksa_op_t op);
int yaksa_unpack(const void *packed, uintptr_t available, void *target, uintptr_t count,
                 yaksa_type_t type, uintptr_t offset, uintptr_t *done, yaksa_info_t info,
                 yaksa_op_t op);

/* *done is set at once, but the buffers are in use until the request completes. */
int yaksa_ipack(const void *source, uintptr_t count, yaksa_type_t type, uintptr_t offset,
                void *packed, uintptr_t capacity, uintptr_t *done, yaksa_info_t info, yaksa_op_t op,
                yaksa_request_t *request);
int yaksa_iunpack(const void *packed, uintptr_t available, void *target, uintptr_t count,
                  yaksa_type_t type, uintptr_t offset, uintptr_t *done, yaksa_info_t info,
                  yaksa_op_t op, yaksa_request_t *request);

/* `stream` points to the cudaStream_t on which the work is ordered. */
int yaksa_pack_stream(const void *source, uintptr_t count, yaksa_type_t type, uintptr_t offset,
                      void *packed, uintptr_t capacity, uintptr_t *done, yaksa_info_t info,
                      yaksa_op_t op, void *stream);
int yaksa_unpack_stream(const void *packed, uintptr_t available, void *target, uintptr_t count,
                        yaksa_type_t type, uintptr_t offset, uintptr_t *done, yaksa_info_t info,
                        yaksa_op_t op, void *stream);

/* Once a wait or test finds a request complete, it is released, and then acts as the null
 * request. */
int yaksa_request_wait(yaksa_request_t request);
int yaksa_request_test(yaksa_request_t request, int *completed);

/* Counts the contiguous segments of `count` copies. Segments are in packed order, and consecutive
 * ones may be adjacent in memory. */
int yaksa_iov_len(uintptr_t count, yaksa_type_t type, uintptr_t *segments);
/* Counts only the segments that lie entirely within the first `limit` packed bytes. */
int yaksa_iov_len_max(uintptr_t count, yaksa_type_t type, uintptr_t limit, uintptr_t *segments,
                      uintptr_t *bytes);
int yaksa_iov(const char *base, uintptr_t count, yaksa_type_t type, uintptr_t skip,
              struct iovec *segments, uintptr_t capacity, uintptr_t *written);

/* A flattened type needs no alignment, and any process that uses this library can load it. */
int yaksa_flatten_size(yaksa_type_t type, uintptr_t *bytes);
int yaksa_flatten(yaksa_type_t type, void *flattened);
int yaksa_unflatten(yaksa_type_t *type, const void *flattened);

#ifdef __cplusplus
}
#endif
#endif
