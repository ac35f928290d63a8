// Turns a product into a kernel's parameters.
#pragma once

#include "backend/cuda/gemm/common/cost_model.hpp"
#include "backend/cuda/gemm/common/params.hpp"

namespace sheaf::cuda::gemm {

TileScheduler scheduler_of(const GemmLaunch &launch);

// `operand` is A, or B transposed.
OperandView view_of(const Matrix &operand, Precision precision);

// Whether every column is dense, and begins at a multiple of `bytes`.
bool dense_and_aligned(const Matrix &matrix, int element, int bytes);
bool in_vectors(const Matrix &matrix, Precision precision);

template <class Real>
Scalar<Real> scalar_of(std::complex<double> value) {
    return {static_cast<Real>(value.real()), static_cast<Real>(value.imag()), value == 0.0,
            value.imag() == 0};
}

template <class Real>
Params<Real> params_of(const GemmLaunch &launch, void *partials,
                       const FallbackPredicate &predicate) {
    const Product &product = launch.product;
    const Tile &tile = launch.tile();
    const Matrix &c = product.c;
    const int64_t element = element_bytes(product.precision);
    return {scheduler_of(launch),
            view_of(product.a, product.input_precision),
            view_of(product.b.transposed(), product.input_precision),
            {reinterpret_cast<char *>(c.data), c.rows.stride, c.columns.stride, c.batch.stride,
             scalar_of<Real>(product.alpha), scalar_of<Real>(product.beta),
             in_vectors(c, product.precision)},
            {static_cast<char *>(partials), element, element * tile.rows,
             element * tile.rows * tile.columns, scalar_of<Real>(1), scalar_of<Real>(0), true},
            predicate};
}

} // namespace sheaf::cuda::gemm
