/* Products and redistribution of matrices in ScaLAPACK's block-cyclic layout, in the GPU or host
 * memory of a grid of ranks. Include sheaf_mpi.h, whose rules apply here too.
 *
 * - A descriptor is ScaLAPACK's nine integers: 1, a context (ignored), the matrix's rows and
 *   columns, a block's rows and columns, the grid's row and column that hold the first block, and
 *   this rank's leading dimension. Offsets count from 1. The PBLAS's descriptor of eleven integers
 *   works too. It begins with 2, and has the first block's rows and columns before a block's. They
 *   must not exceed those.
 * - The calls are collective over the grid's communicator. Every rank passes the same arguments,
 *   except for its pointers, leading dimensions and queue. Only one thread at a time may use a
 *   grid.
 * - If an argument is bad on one rank, or differs between ranks, the call fails on all ranks with
 *   the same status and message, and no matrix is touched. The exception is a null grid, which
 *   fails only on the rank that passed it.
 * - A rank that owns no part of a submatrix may pass a null pointer for it.
 * - Each matrix may be in any kind of memory, which may differ from rank to rank. All of a rank's
 *   GPU data must be on one GPU. If all its data is on the host and it passes a GPU queue, that GPU
 *   multiplies.
 * - A call starts after the queue's earlier work, and blocks until its last message has arrived.
 *   Its remaining work is ordered on the queue. It cannot be captured in a CUDA graph. */
#ifndef SHEAF_MPI_GRID_H
#define SHEAF_MPI_GRID_H

#ifndef SHEAF_MPI_H
#error "Include sheaf_mpi.h instead."
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sheaf_grid_s *sheaf_grid;

/* Collective over `comm`, which must be an intracommunicator; the grid duplicates it. `order` is
 * 'R' to number the ranks along the grid's rows, or 'C' along its columns. Ranks beyond rows *
 * columns own nothing, but take part in every call. */
sheaf_status sheaf_grid_create_abi(int abi, const void *comm, int rows, int columns, char order,
                                   sheaf_grid *out);
sheaf_status sheaf_grid_create_f(sheaf_fint comm, int rows, int columns, char order,
                                 sheaf_grid *out);
static inline sheaf_status sheaf_grid_create(MPI_Comm comm, int rows, int columns, char order,
                                             sheaf_grid *out) {
    return sheaf_grid_create_abi(SHEAF_MPI_ABI, &comm, rows, columns, order, out);
}

/* Collective, except after MPI_Finalize. It waits for queued work that uses the workspace, then
 * releases the workspace as sheaf_exchange_free releases its buffers. Sets *grid to null; a null
 * *grid is accepted. */
sheaf_status sheaf_grid_free(sheaf_grid *grid);

typedef struct sheaf_grid_info {
    size_t struct_size;
    int32_t rows;
    int32_t columns;
    int32_t row; /* this and the next are this rank's, or -1 outside the grid */
    int32_t column;
    int64_t workspace_bytes; /* the workspace that this rank holds now */
    int64_t bytes_sent;      /* matrix data that this rank has sent to others, in all calls */
    int64_t set_ups;         /* calls that could not reuse the set-up of an earlier one */
} sheaf_grid_info;

/* These two calls are not collective. The second works like ScaLAPACK's NUMROC, and ignores the
 * descriptor's leading dimension. */
sheaf_status sheaf_grid_query(sheaf_grid grid, sheaf_grid_info *info);
sheaf_status sheaf_grid_local_size(sheaf_grid grid, const int *desc, int64_t *rows,
                                   int64_t *columns);

/* ScaLAPACK's p?gemm. The rules of sheaf/gemm.h apply to the scalars, and say which operands are
 * not read. The three submatrices may differ in block size, first process and offset. If a rank
 * runs out of memory during the product, all ranks fail and C is unspecified. */
sheaf_status sheaf_psgemm(sheaf_grid grid, char transa, char transb, int64_t m, int64_t n,
                          int64_t k, float alpha, const float *a, int64_t ia, int64_t ja,
                          const int *desca, const float *b, int64_t ib, int64_t jb,
                          const int *descb, float beta, float *c, int64_t ic, int64_t jc,
                          const int *descc, sheaf_queue queue);
sheaf_status sheaf_pdgemm(sheaf_grid grid, char transa, char transb, int64_t m, int64_t n,
                          int64_t k, double alpha, const double *a, int64_t ia, int64_t ja,
                          const int *desca, const double *b, int64_t ib, int64_t jb,
                          const int *descb, double beta, double *c, int64_t ic, int64_t jc,
                          const int *descc, sheaf_queue queue);
sheaf_status sheaf_pcgemm(sheaf_grid grid, char transa, char transb, int64_t m, int64_t n,
                          int64_t k, const void *alpha, const void *a, int64_t ia, int64_t ja,
                          const int *desca, const void *b, int64_t ib, int64_t jb, const int *descb,
                          const void *beta, void *c, int64_t ic, int64_t jc, const int *descc,
                          sheaf_queue queue);
sheaf_status sheaf_pzgemm(sheaf_grid grid, char transa, char transb, int64_t m, int64_t n,
                          int64_t k, const void *alpha, const void *a, int64_t ia, int64_t ja,
                          const int *desca, const void *b, int64_t ib, int64_t jb, const int *descb,
                          const void *beta, void *c, int64_t ic, int64_t jc, const int *descc,
                          sheaf_queue queue);

/* Collective. Gives the size of the workspace that this product needs on this rank, for matrices of
 * `type` in memory of `kind`, without allocating it. The workspace is on the GPU if the matrices
 * are, and never exceeds SHEAF_GRID_WORKSPACE. A grid keeps its workspace, which may grow up to
 * that limit to suit several shapes of product. */
sheaf_status sheaf_pgemm_workspace(sheaf_grid grid, sheaf_type type, char transa, char transb,
                                   int64_t m, int64_t n, int64_t k, int64_t ia, int64_t ja,
                                   const int *desca, int64_t ib, int64_t jb, const int *descb,
                                   int64_t ic, int64_t jc, const int *descc, sheaf_memory kind,
                                   sheaf_queue queue, int64_t *bytes);

/* Copies a submatrix of A into an m x n submatrix of B, like ScaLAPACK's p?gemr2d and p?tran. The
 * two must not overlap. `trans` is N, T, C (conjugate transpose) or R (conjugate only), and `type`
 * is any built-in type. The two grids may be the same; otherwise their communicators must have the
 * same ranks in the same order. The call uses grid_a's workspace, and takes a single exchange if
 * the data fits in it. */
sheaf_status sheaf_redistribute(sheaf_type type, char trans, int64_t m, int64_t n,
                                sheaf_grid grid_a, const void *a, int64_t ia, int64_t ja,
                                const int *desca, sheaf_grid grid_b, void *b, int64_t ib,
                                int64_t jb, const int *descb, sheaf_queue queue);

#ifdef __cplusplus
}
#endif
#endif
