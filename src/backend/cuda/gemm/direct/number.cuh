// Arithmetic on single elements, real or complex.
#pragma once

#include "backend/cuda/gemm/common/ptx.cuh"

namespace sheaf::cuda::gemm {

template <class Real, int parts>
struct alignas(sizeof(Real) * parts) Number {
    Real at[parts];
};

// to += a * b
template <class Real, int parts>
SHEAF_DEVICE void add_product(Number<Real, parts> &to, const Number<Real, parts> &a,
                              const Number<Real, parts> &b) {
    to.at[0] = fma(a.at[0], b.at[0], to.at[0]);
    if constexpr (parts == 2) {
        to.at[0] = fma(-a.at[1], b.at[1], to.at[0]);
        to.at[1] = fma(a.at[1], b.at[0], to.at[1]);
        to.at[1] = fma(a.at[0], b.at[1], to.at[1]);
    }
}

// As add_scaled does for vectors.
template <class Real, int parts>
SHEAF_DEVICE void add_scaled(Number<Real, parts> &to, const Scalar<Real> &scalar,
                             const Number<Real, parts> &value) {
#pragma unroll
    for (int part = 0; part < parts; ++part)
        to.at[part] = fma(scalar.real, value.at[part], to.at[part]);
    if constexpr (parts == 2)
        if (!scalar.is_real) {
            to.at[0] = fma(-scalar.imaginary, value.at[1], to.at[0]);
            to.at[1] = fma(scalar.imaginary, value.at[0], to.at[1]);
        }
}

SHEAF_DEVICE float flipped(float value, uint32_t sign) {
    return __uint_as_float(__float_as_uint(value) ^ sign);
}

// `sign` is the sign bit to conjugate it, and else 0.
template <class Real, class Stored, int parts>
SHEAF_DEVICE Number<Real, parts> widened(const Number<Stored, parts> &number,
                                         [[maybe_unused]] uint32_t sign) {
    if constexpr (parts == 2)
        return {{number.at[0], flipped(number.at[1], sign)}};
    else
        return {{static_cast<Real>(number.at[0])}};
}

// A conj(B) is the conjugate of conj(A) B. So only A's elements and the sums take a sign.
template <class Real>
SHEAF_DEVICE uint32_t sign_of_a(const Params<Real> &params) {
    return params.a.conjugate != params.b.conjugate ? sign_bit : 0;
}

template <class Real>
SHEAF_DEVICE uint32_t sign_of_sums(const Params<Real> &params) {
    return params.b.conjugate ? sign_bit : 0;
}

// Divides `number`, and returns the remainder.
SHEAF_DEVICE uint32_t take(const Divider<uint32_t> &by, uint32_t &number) {
    const uint32_t whole = number;
    number = by.quotient(whole);
    return whole - number * by.divisor;
}

} // namespace sheaf::cuda::gemm
