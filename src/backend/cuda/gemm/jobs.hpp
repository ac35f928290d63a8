// Turns a product into a kernel's parameters.
#pragma once

#include "backend/cuda/gemm/choose.hpp"
#include "backend/cuda/gemm/job.hpp"

namespace sheaf::cuda::gemm {

Schedule schedule_of(const Launch &launch);

// `lines` are A's rows, or B's transposed.
Factor factor_of(const Matrix &lines, Precision precision);

bool in_vectors(const Matrix &matrix, Precision precision);

template <class Real>
Job<Real> job_of(const Launch &launch, void *partials) {
    const Product &product = launch.product;
    const Tile &tile = launch.tile();
    const Matrix &c = product.c;
    const int64_t element = element_bytes(product.precision);
    return {schedule_of(launch),
            factor_of(product.a, product.precision),
            factor_of(product.b.transposed(), product.precision),
            {reinterpret_cast<char *>(c.data),
             c.rows.stride,
             c.columns.stride,
             c.batch.stride,
             {static_cast<Real>(product.alpha.real()), static_cast<Real>(product.alpha.imag())},
             {static_cast<Real>(product.beta.real()), static_cast<Real>(product.beta.imag())},
             in_vectors(c, product.precision)},
            {static_cast<char *>(partials),
             element,
             element * tile.rows,
             element * tile.rows * tile.columns,
             {1, 0},
             {0, 0},
             true}};
}

} // namespace sheaf::cuda::gemm
