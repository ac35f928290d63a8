/* Matrices that stay on the device, column-major. Each is an external pointer, whose tag holds its
 * rows, its columns and whether it is of floats. */
#include "session.h"

typedef struct {
    char *data;
    int64_t rows, columns, element_bytes;
    sheaf_type type;
} Matrix;

/* R's collector sees only the small handles, so the package calls it as the matrices add up. */
static double bytes_in_use = 0, bytes_at_next_collection = 1 << 28;

static Matrix shape_of(SEXP handle) {
    const int *tag = INTEGER(R_ExternalPtrTag(handle));
    const Matrix matrix = {R_ExternalPtrAddr(handle), tag[0], tag[1], tag[2] ? 4 : 8,
                           tag[2] ? SHEAF_FLOAT : SHEAF_DOUBLE};
    return matrix;
}

static double bytes_of(Matrix matrix) {
    return (double)(matrix.rows * matrix.columns) * (double)matrix.element_bytes;
}

static Matrix matrix_of(SEXP handle) {
    const Matrix matrix = shape_of(handle);
    if (matrix.data == NULL && bytes_of(matrix) > 0)
        Rf_error("a device matrix cannot be saved and loaded; save as.matrix(x) instead");
    return matrix;
}

/* A finalizer has no one to tell of an error. */
static void release(SEXP handle) {
    const Matrix matrix = shape_of(handle);
    if (matrix.data == NULL)
        return;
    (void)sheaf_free(matrix.data);
    bytes_in_use -= bytes_of(matrix);
    R_ClearExternalPtr(handle);
}

static void collect(void) {
    R_gc();
    bytes_at_next_collection = 2 * bytes_in_use + (1 << 28);
}

static SEXP allocate(int64_t rows, int64_t columns, int single) {
    const int device = sheafr_device();
    const sheaf_memory kind =
        device == SHEAF_DEVICE_HOST ? SHEAF_MEMORY_PAGEABLE : SHEAF_MEMORY_DEVICE;
    SEXP tag = PROTECT(Rf_allocVector(INTSXP, 3));
    INTEGER(tag)[0] = (int)rows;
    INTEGER(tag)[1] = (int)columns;
    INTEGER(tag)[2] = single;
    SEXP handle = PROTECT(R_MakeExternalPtr(NULL, tag, R_NilValue));
    R_RegisterCFinalizer(handle, release);
    const double bytes = bytes_of(shape_of(handle));
    if (bytes > 0x1p62)
        Rf_error("the matrix is too large");
    if (bytes_in_use + bytes > bytes_at_next_collection)
        collect();
    void *data = NULL;
    sheaf_status status = sheaf_alloc((int64_t)bytes, kind, device, &data);
    if (status == SHEAF_ERR_NO_MEMORY) {
        collect();
        status = sheaf_alloc((int64_t)bytes, kind, device, &data);
    }
    sheafr_check(status);
    R_SetExternalPtrAddr(handle, data);
    bytes_in_use += bytes;
    UNPROTECT(2);
    return handle;
}

/* Between R's doubles and a whole matrix. sheaf converts on the way. */
static void carry(const void *src, sheaf_type src_type, void *dst, sheaf_type dst_type,
                  int64_t count) {
    const sheaf_transform converts = {.struct_size = sizeof converts, .period = 1};
    const sheaf_move move = {.struct_size = sizeof move,
                             .src = src,
                             .src_count = count,
                             .src_type = src_type,
                             .dst = dst,
                             .dst_count = count,
                             .dst_type = dst_type,
                             .bytes = SHEAF_ALL_BYTES,
                             .transform = src_type != dst_type ? &converts : NULL};
    sheafr_check(sheaf_move_run(&move, sheafr_queue()));
    sheafr_check(sheaf_queue_wait(sheafr_queue()));
}

SEXP sheafr_upload(SEXP values, SEXP single) {
    SEXP handle = PROTECT(allocate(Rf_nrows(values), Rf_ncols(values), Rf_asLogical(single)));
    const Matrix matrix = matrix_of(handle);
    carry(REAL(values), SHEAF_DOUBLE, matrix.data, matrix.type, XLENGTH(values));
    UNPROTECT(1);
    return handle;
}

SEXP sheafr_download(SEXP handle) {
    const Matrix matrix = matrix_of(handle);
    SEXP values = PROTECT(Rf_allocMatrix(REALSXP, (int)matrix.rows, (int)matrix.columns));
    carry(matrix.data, matrix.type, REAL(values), SHEAF_DOUBLE, XLENGTH(values));
    UNPROTECT(1);
    return values;
}

/* The two conform, and have one precision. The product is only queued. */
SEXP sheafr_product(SEXP left, SEXP right) {
    const Matrix a = matrix_of(left), b = matrix_of(right);
    SEXP handle = PROTECT(allocate(a.rows, b.columns, a.type == SHEAF_FLOAT));
    void *const c = matrix_of(handle).data;
    const int64_t m = a.rows, n = b.columns, k = a.columns, lda = m > 0 ? m : 1,
                  ldb = k > 0 ? k : 1;
    sheafr_check(a.type == SHEAF_FLOAT
                     ? sheaf_sgemm('N', 'N', m, n, k, 1, (const float *)a.data, lda,
                                   (const float *)b.data, ldb, 0, c, lda, sheafr_queue())
                     : sheaf_dgemm('N', 'N', m, n, k, 1, (const double *)a.data, lda,
                                   (const double *)b.data, ldb, 0, c, lda, sheafr_queue()));
    UNPROTECT(1);
    return handle;
}

/* In bytes, of R's indices. R frees them when the call ends. */
static const int64_t *offsets_of(SEXP indices, int64_t stride) {
    int64_t *offsets = (int64_t *)R_alloc((size_t)XLENGTH(indices) + 1, sizeof *offsets);
    for (R_xlen_t index = 0; index < XLENGTH(indices); ++index)
        offsets[index] = (INTEGER(indices)[index] - 1) * stride;
    return offsets;
}

/* The indices are within the matrix. Any rows of any columns are one type, and so one launch. */
SEXP sheafr_block(SEXP whole, SEXP rows, SEXP columns) {
    const Matrix from = matrix_of(whole);
    SEXP handle = PROTECT(allocate(XLENGTH(rows), XLENGTH(columns), from.type == SHEAF_FLOAT));
    const Matrix to = matrix_of(handle);
    const int64_t *down = offsets_of(rows, from.element_bytes),
                  *across = offsets_of(columns, from.rows * from.element_bytes);
    sheaf_type column = NULL, block = NULL;
    sheaf_status status = sheaf_type_hindexed_block(to.rows, 1, down, from.type, &column);
    if (status == SHEAF_SUCCESS)
        status = sheaf_type_hindexed_block(to.columns, 1, across, column, &block);
    if (status == SHEAF_SUCCESS)
        status = sheaf_pack(from.data, 1, block, 0, (int64_t)bytes_of(to), to.data, sheafr_queue());
    (void)sheaf_type_free(&block);
    (void)sheaf_type_free(&column);
    sheafr_check(status);
    UNPROTECT(1);
    return handle;
}

/* The device's number, and the bytes that the matrices hold. */
SEXP sheafr_usage(void) {
    const int device = sheafr_device();
    SEXP usage = Rf_allocVector(REALSXP, 2);
    REAL(usage)[0] = device;
    REAL(usage)[1] = bytes_in_use;
    return usage;
}
