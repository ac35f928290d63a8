/* Matrices in ScaLAPACK's block-cyclic layout, on the GPUs or the hosts of a grid of ranks: their
 * product, and their redistribution. Include sheaf_mpi.h, whose rules hold here too.
 *
 * - A descriptor is ScaLAPACK's nine integers: 1, a context (ignored), the matrix's rows and
 *   columns, a block's rows and columns, the grid's row and column that hold the first block, and
 *   this rank's leading dimension. Offsets count from 1.
 * - The calls are collective over the grid's communicator, and a grid serves one thread at a time.
 *   Every rank gives the same arguments, but for its pointers, leading dimensions and queue.
 * - A bad argument on one rank, or one that differs between ranks, fails the call on all with the
 *   same status and message, and no matrix is touched. Only a null grid is refused by its rank
 * alone.
 * - A rank that owns nothing of a submatrix may give a null pointer.
 * - Each matrix may be in any kind of memory, and ranks may differ. What a rank has on a GPU is on
 *   one GPU. With all on the host, a GPU queue means that this GPU multiplies.
 * - A call starts after the queue's earlier work, and blocks until its last message has arrived.
 *   The rest is ordered on the queue. Graph capture is refused. */
#ifndef SHEAF_MPI_GRID_H
#define SHEAF_MPI_GRID_H

#ifndef SHEAF_MPI_H
#error "Include sheaf_mpi.h instead."
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sheaf_grid_s *sheaf_grid;

/* Collective over `comm`, an intracommunicator, of which it keeps a private duplicate. With `order`
 * R consecutive ranks fill a row, and with C a column. Ranks beyond rows * columns own nothing, but
 * take part in every call. */
sheaf_status sheaf_grid_create_abi(int abi, const void *comm, int rows, int columns, char order,
                                   sheaf_grid *out);
sheaf_status sheaf_grid_create_f(MPI_Fint comm, int rows, int columns, char order, sheaf_grid *out);
static inline sheaf_status sheaf_grid_create(MPI_Comm comm, int rows, int columns, char order,
                                             sheaf_grid *out) {
    return sheaf_grid_create_abi(SHEAF_MPI_ABI, &comm, rows, columns, order, out);
}

/* Collective, except after MPI_Finalize. It waits for the queued work that uses the workspace, and
 * gives that back as sheaf_exchange_free does. Sets *grid to null; a null *grid is accepted. */
sheaf_status sheaf_grid_free(sheaf_grid *grid);

typedef struct sheaf_grid_info {
    size_t struct_size;
    int32_t rows;
    int32_t columns;
    int32_t row; /* this and the next are this rank's, or -1 outside the grid */
    int32_t column;
    int64_t workspace_bytes; /* that this rank holds now */
    int64_t bytes_sent;      /* of matrices, by this rank to others, in all calls so far */
    int64_t set_ups;         /* calls that could not reuse the set-up of an earlier one */
} sheaf_grid_info;

/* These two are local. The second is ScaLAPACK's NUMROC, and ignores the leading dimension. */
sheaf_status sheaf_grid_query(sheaf_grid grid, sheaf_grid_info *info);
sheaf_status sheaf_grid_local_size(sheaf_grid grid, const int *desc, int64_t *rows,
                                   int64_t *columns);

/* ScaLAPACK's p?gemm, with the rules of sheaf/gemm.h for scalars and for what is not read. The
 * three submatrices need not share a block size, a first process or an offset. If a rank runs out
 * of memory halfway, all ranks fail and C is unspecified. */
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

/* Collective. The workspace that such a product needs on this rank, with matrices of `type` in
 * memory of `kind`: at most SHEAF_GRID_WORKSPACE, and on the GPU if the matrices are. It allocates
 * none. A grid keeps its workspace, and lets it grow within that cap to serve several shapes. */
sheaf_status sheaf_pgemm_workspace(sheaf_grid grid, sheaf_type type, char transa, char transb,
                                   int64_t m, int64_t n, int64_t k, int64_t ia, int64_t ja,
                                   const int *desca, int64_t ib, int64_t jb, const int *descb,
                                   int64_t ic, int64_t jc, const int *descc, sheaf_memory kind,
                                   sheaf_queue queue, int64_t *bytes);

/* Copies a submatrix of A into one of m x n of B, which it does not overlap: ScaLAPACK's p?gemr2d
 * and p?tran. `trans` is N, T, C (the conjugate transpose) or R (the conjugate alone), and `type`
 * any built-in type. The grids may be one, or any two whose communicators have the same ranks in
 * the same order. It is one exchange if that fits the workspace, which is grid_a's. */
sheaf_status sheaf_redistribute(sheaf_type type, char trans, int64_t m, int64_t n,
                                sheaf_grid grid_a, const void *a, int64_t ia, int64_t ja,
                                const int *desca, sheaf_grid grid_b, void *b, int64_t ib,
                                int64_t jb, const int *descb, sheaf_queue queue);

#ifdef __cplusplus
}
#endif
#endif
