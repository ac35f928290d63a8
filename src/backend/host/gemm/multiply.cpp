#include "backend/host/gemm/kernels.hpp"
#include "backend/host/host.hpp"
#include "support/settings.hpp"

#include <config.h>

namespace sheaf::host {

bool has_blas() {
#ifdef SHEAF_HAVE_BLAS
    return true;
#else
    return false;
#endif
}

void multiply(const Product &given) {
    const Product product = given.c.row_major() ? given.transposed() : given;
    auto *kernel = &multiply_plainly;
#ifdef SHEAF_HAVE_BLAS
    if (product.k() > 0 && !settings().portable_gemm_only)
        kernel = &multiply_by_blas;
#endif
    if (settings().log)
        log_line(letter(given.input_precision), "gemm of ", given.m(), " x ", given.n(), " x ",
                 given.k(), ": host, ", kernel == &multiply_plainly ? "plain kernel" : "BLAS");
    if (product.input_precision != product.precision)
        return multiply_widened(product, kernel);
    for (int64_t matrix = 0; matrix < product.batch(); ++matrix)
        kernel(product.part({0, product.m()}, {0, product.n()}, {0, product.k()}, {matrix, 1}));
}

} // namespace sheaf::host
