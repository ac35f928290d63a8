/* R's matrices are column-major and pageable, so they go to sheaf as they are. */
#include "session.h"

/* R frees these when the call ends. */
static float *floats_for(SEXP matrix) {
    return (float *)R_alloc((size_t)XLENGTH(matrix), sizeof(float));
}

static const float *as_floats(SEXP matrix) {
    const double *doubles = REAL(matrix);
    float *floats = floats_for(matrix);
    for (R_xlen_t index = 0; index < XLENGTH(matrix); ++index)
        floats[index] = (float)doubles[index];
    return floats;
}

SEXP sheafr_multiply(SEXP a, SEXP b, SEXP single) {
    const int m = Rf_nrows(a), n = Rf_ncols(b), k = Rf_ncols(a);
    const int lda = m > 0 ? m : 1, ldb = k > 0 ? k : 1;
    SEXP c = PROTECT(Rf_allocMatrix(REALSXP, m, n));
    double *result = REAL(c);
    if (Rf_asLogical(single)) {
        float *floats = floats_for(c);
        sheafr_check(sheaf_sgemm('N', 'N', m, n, k, 1, as_floats(a), lda, as_floats(b), ldb, 0,
                                 floats, lda, sheafr_queue()));
        for (R_xlen_t index = 0; index < XLENGTH(c); ++index)
            result[index] = floats[index];
    } else {
        sheafr_check(sheaf_dgemm('N', 'N', m, n, k, 1, REAL(a), lda, REAL(b), ldb, 0, result, lda,
                                 sheafr_queue()));
    }
    UNPROTECT(1);
    return c;
}
