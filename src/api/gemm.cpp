// The matrix products.
#include "api/products.hpp"
#include "gemm/multiply.hpp"
#include "gemm/operand.hpp"
#include "support/checked.hpp"
#include "support/settings.hpp"

using namespace sheaf;
using namespace sheaf::api;

namespace {

void check_sizes(const sheaf_gemm &gemm) {
    not_negative(gemm.m, "m");
    not_negative(gemm.n, "n");
    not_negative(gemm.k, "k");
    not_negative(gemm.batch_count, "batch_count");
}

void run_gemm(const sheaf_gemm &gemm, Queue *queue) {
    const DefaultFloatModes defaults; // for alpha, beta and the choice of kernel too
    const Precision precision = precision_of(gemm.type);
    const Precision input_precision = input_precision_of(gemm.input_type, gemm.type);
    const Math math = math_of(gemm.math, input_precision);
    if (gemm.reserved != 0)
        fail(SHEAF_ERR_ARGUMENT, "reserved is ", gemm.reserved, ", and must be 0");
    check_sizes(gemm);
    const bool conjugate_a = flag(gemm.conjugate_a, "conjugate_a") && is_complex(precision);
    const bool conjugate_b = flag(gemm.conjugate_b, "conjugate_b") && is_complex(precision);
    if (gemm.workspace_bytes != 0 && gemm.workspace_bytes < least_gemm_workspace)
        fail(SHEAF_ERR_ARGUMENT, "workspace_bytes is ", gemm.workspace_bytes,
             ", and must be 0 or at least ", least_gemm_workspace);
    const int64_t usual_workspace = settings().gemm_workspace;
    const std::complex<double> alpha = scalar(gemm.alpha, precision, "alpha");
    const std::complex<double> beta = scalar(gemm.beta, precision, "beta");

    const int64_t m = gemm.m, n = gemm.n, k = alpha == 0.0 ? 0 : gemm.k, batch = gemm.batch_count;
    if (m == 0 || n == 0 || batch == 0 || (k == 0 && beta == 1.0))
        return;
    const Product product{
        precision,
        operand(gemm.a, {m, k, batch}, gemm.a_strides, input_precision, conjugate_a, "a"),
        operand(gemm.b, {k, n, batch}, gemm.b_strides, input_precision, conjugate_b, "b"),
        operand(gemm.c, {m, n, batch}, gemm.c_strides, precision, false, "c"),
        k == 0 ? 0 : alpha,
        beta,
        input_precision,
        math};
    if (overlaps_itself(product.c, precision))
        fail(SHEAF_ERR_ARGUMENT, "c_strides are {", gemm.c_strides.row, ", ", gemm.c_strides.column,
             ", ", gemm.c_strides.batch, "}, and must keep the elements of c apart");
    multiply(product, gemm.workspace_bytes != 0 ? gemm.workspace_bytes : usual_workspace, queue);
}

// Arguments are refused in the reference BLAS's order.
sheaf_status blas_gemm(const char *function, sheaf_type type, char transa, char transb, int64_t m,
                       int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                       const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc,
                       sheaf_queue queue) {
    return guarded(function, [&] {
        const Transpose of_a(transa, "transa"), of_b(transb, "transb");
        sheaf_gemm gemm{sizeof gemm,
                        type,
                        m,
                        n,
                        k,
                        1,
                        alpha,
                        beta,
                        a,
                        {},
                        b,
                        {},
                        c,
                        {},
                        of_a.conjugated,
                        of_b.conjugated,
                        0,
                        nullptr,
                        SHEAF_MATH_DEFAULT,
                        0};
        check_sizes(gemm);
        gemm.a_strides = of_a.strides(lda, m, k, "lda");
        gemm.b_strides = of_b.strides(ldb, k, n, "ldb");
        gemm.c_strides = Transpose('N', "").strides(ldc, m, n, "ldc");
        run_gemm(gemm, queue);
    });
}

} // namespace

sheaf_status sheaf_sgemm(char transa, char transb, int64_t m, int64_t n, int64_t k, float alpha,
                         const float *a, int64_t lda, const float *b, int64_t ldb, float beta,
                         float *c, int64_t ldc, sheaf_queue queue) {
    return blas_gemm(__func__, SHEAF_FLOAT, transa, transb, m, n, k, &alpha, a, lda, b, ldb, &beta,
                     c, ldc, queue);
}

sheaf_status sheaf_dgemm(char transa, char transb, int64_t m, int64_t n, int64_t k, double alpha,
                         const double *a, int64_t lda, const double *b, int64_t ldb, double beta,
                         double *c, int64_t ldc, sheaf_queue queue) {
    return blas_gemm(__func__, SHEAF_DOUBLE, transa, transb, m, n, k, &alpha, a, lda, b, ldb, &beta,
                     c, ldc, queue);
}

sheaf_status sheaf_cgemm(char transa, char transb, int64_t m, int64_t n, int64_t k,
                         const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                         const void *beta, void *c, int64_t ldc, sheaf_queue queue) {
    return blas_gemm(__func__, SHEAF_COMPLEX_FLOAT, transa, transb, m, n, k, alpha, a, lda, b, ldb,
                     beta, c, ldc, queue);
}

sheaf_status sheaf_zgemm(char transa, char transb, int64_t m, int64_t n, int64_t k,
                         const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                         const void *beta, void *c, int64_t ldc, sheaf_queue queue) {
    return blas_gemm(__func__, SHEAF_COMPLEX_DOUBLE, transa, transb, m, n, k, alpha, a, lda, b, ldb,
                     beta, c, ldc, queue);
}

sheaf_status sheaf_gemm_run(const sheaf_gemm *gemm, sheaf_queue queue) {
    return guarded(__func__, [&] { run_gemm(read_sized(gemm, "gemm"), queue); });
}
