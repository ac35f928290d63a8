/* Matrix products: C = alpha A B + beta C, by the rules of the reference BLAS.
 *
 * - If beta is 0, C is not read. If alpha or k is 0, A and B are not read, and may be null.
 * - alpha and beta are in host memory. A complex number is two reals, and needs only a real's
 *   alignment.
 * - C must not overlap A or B.
 * - Each operand may be in any kind of memory. All operands on a GPU must be on the same one.
 * - If all operands are on the host, the queue decides where the product runs. A GPU queue runs it
 *   on that GPU. A null or host queue runs it on the CPU, with the system's BLAS if the library was
 *   built with one.
 * - Host operands are copied to the GPU in tiles, through a workspace of limited size, so they may
 *   be larger than the GPU's memory. If one is pageable, the call blocks, and is refused during
 *   graph capture.
 * - A product allocates its workspace in stream order, so a captured graph gets an allocation node
 *   and a free node. Long thin products, split ones and some others need a workspace even if all
 *   operands are in device memory.
 * - On one model of GPU, the same arguments and settings give the same bits on every run. */
#ifndef SHEAF_GEMM_H
#define SHEAF_GEMM_H

#include <sheaf/queue.h>
#include <sheaf/type.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These take BLAS's arguments, column-major. transa and transb are N, T or C, in upper or lower
 * case. They use SHEAF_MATH_DEFAULT. */
sheaf_status sheaf_sgemm(char transa, char transb, int64_t m, int64_t n, int64_t k, float alpha,
                         const float *a, int64_t lda, const float *b, int64_t ldb, float beta,
                         float *c, int64_t ldc, sheaf_queue queue);
sheaf_status sheaf_dgemm(char transa, char transb, int64_t m, int64_t n, int64_t k, double alpha,
                         const double *a, int64_t lda, const double *b, int64_t ldb, double beta,
                         double *c, int64_t ldc, sheaf_queue queue);
sheaf_status sheaf_cgemm(char transa, char transb, int64_t m, int64_t n, int64_t k,
                         const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                         const void *beta, void *c, int64_t ldc, sheaf_queue queue);
sheaf_status sheaf_zgemm(char transa, char transb, int64_t m, int64_t n, int64_t k,
                         const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                         const void *beta, void *c, int64_t ldc, sheaf_queue queue);

/* Element (i, j) of matrix q is i * row + j * column + q * batch elements from the pointer. A
 * column-major array has the strides {1, ld}, a row-major one {ld, 1}, and a transpose swaps the
 * two. Strides may be negative. Those of A and B may also be zero: with a batch stride of 0, all
 * products share one matrix. */
typedef struct sheaf_strides {
    int64_t row;
    int64_t column;
    int64_t batch;
} sheaf_strides;

/* How a GPU may multiply. The mode is ignored on the CPU, and for a product that is faster without
 * it. Doubles and complex doubles heed only SHEAF_MATH_EMULATED, and 16-bit operands no mode.
 *
 * SHEAF_MATH_SPLIT splits each float into two FP16 numbers for the tensor cores. The error of each
 * element is at most (k + 16) 2^-24 (|alpha| |A||B| + |beta| |C|), and twice that for complex
 * numbers. Plain FP32's bound has k + 4. The error is usually below plain FP32's, but not always:
 * - Data with a large common offset that cancels in the sums can lose digits that FP32 keeps.
 * - A^T A is not exactly symmetric.
 *
 * The GPU detects inputs that do not suit a split, and multiplies them in plain FP32: infinities,
 * NaN, subnormals, sums that might overflow, a very wide range of magnitudes within a row of A or a
 * column of B, and so many zeros that a sum may have under 64 terms.
 *
 * SHEAF_MATH_EMULATED multiplies doubles as integers, on the INT8 tensor cores. The error of each
 * element of AB is at most 8 x 2^-53 |A||B|, for k up to 2^30; host operands add a rounding for
 * each panel. The GPU proves that for the given A and B, or else multiplies them in plain FP64.
 *
 * See doc/gemm.md. */
typedef enum sheaf_math {
    SHEAF_MATH_DEFAULT = 0, /* SHEAF_GEMM_MATH, which is plain unless set */
    SHEAF_MATH_PLAIN = 1,   /* FP32 or FP64 */
    SHEAF_MATH_SPLIT = 2,   /* split as above, where that is faster */
    SHEAF_MATH_TF32 = 3,    /* A and B may be rounded to 11 bits */
    SHEAF_MATH_EMULATED = 4 /* doubles as above, and floats as in SHEAF_MATH_SPLIT */
} sheaf_math;

/* The general GEMM: batch_count products, each with A of m x k, B of k x n and C of m x n. */
typedef struct sheaf_gemm {
    size_t struct_size;
    sheaf_type type; /* SHEAF_FLOAT, _DOUBLE, _COMPLEX_FLOAT or _COMPLEX_DOUBLE */
    int64_t m;
    int64_t n;
    int64_t k;
    int64_t batch_count; /* 1 for a single product; 0 does nothing */
    const void *alpha;   /* this and beta point to one number of `type` */
    const void *beta;
    const void *a;
    sheaf_strides a_strides;
    const void *b;
    sheaf_strides b_strides;
    void *c;
    sheaf_strides c_strides; /* no two elements may have the same address */
    int32_t conjugate_a;     /* 0 or 1 */
    int32_t conjugate_b;
    int64_t workspace_bytes; /* limit for tiles of host operands and copies of A and B: 64 KiB or
                                more, or 0 for SHEAF_GEMM_WORKSPACE */
    sheaf_type input_type;   /* of A and B: null means `type`. If `type` is SHEAF_FLOAT, this may
                                be SHEAF_FLOAT16 or _BFLOAT16; the sums are then in FP32 */
    sheaf_math math;
    int32_t reserved; /* 0 */
} sheaf_gemm;

sheaf_status sheaf_gemm_run(const sheaf_gemm *gemm, sheaf_queue queue);

#ifdef __cplusplus
}
#endif
#endif
