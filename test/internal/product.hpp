// A test's GEMM as a backend gets it.
#pragma once

#include "gemm/operand.hpp"

#include "support/products.hpp"

namespace sheaf::test {

inline Product product_of(const sheaf_gemm &gemm) {
    const auto precision =
        static_cast<Precision>(std::ranges::find(gemm_types, gemm.type) - gemm_types.begin());
    const Precision input_precision = gemm.input_type == SHEAF_FLOAT16    ? Precision::h
                                      : gemm.input_type == SHEAF_BFLOAT16 ? Precision::b
                                                                          : precision;
    const auto scalar = [&](const void *value) {
        const auto read = [&]<class Real>(const Real *parts) {
            return std::complex<double>(parts[0], is_complex(precision) ? parts[1] : 0);
        };
        return real_bytes(precision) == sizeof(float) ? read(static_cast<const float *>(value))
                                                      : read(static_cast<const double *>(value));
    };
    const int64_t m = gemm.m, n = gemm.n, k = gemm.k, batch = gemm.batch_count;
    const bool complex = is_complex(precision);
    return {precision,
            operand(gemm.a, {m, k, batch}, gemm.a_strides, input_precision,
                    complex && gemm.conjugate_a != 0, "a"),
            operand(gemm.b, {k, n, batch}, gemm.b_strides, input_precision,
                    complex && gemm.conjugate_b != 0, "b"),
            operand(gemm.c, {m, n, batch}, gemm.c_strides, precision, false, "c"),
            scalar(gemm.alpha),
            scalar(gemm.beta),
            input_precision,
            gemm.math == SHEAF_MATH_SPLIT      ? Math::split
            : gemm.math == SHEAF_MATH_EMULATED ? Math::emulated
            : gemm.math == SHEAF_MATH_TF32     ? Math::tf32
                                               : Math::plain};
}

} // namespace sheaf::test
