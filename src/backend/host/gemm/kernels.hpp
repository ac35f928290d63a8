// The two ways in which the processor multiplies. Each takes a batch of one.
#pragma once

#include "backend/interface/product.hpp"
#include "support/error.hpp"

namespace sheaf::host {

void multiply_plainly(const Product &product);

// Only in a build with a BLAS. k is not 0.
void multiply_by_blas(const Product &product);

// For 16-bit operands: the kernel gets them as floats, block by block.
void multiply_widened(const Product &product, void (*kernel)(const Product &));

// Calls f.template operator()<Real, parts>().
template <class F>
void with_precision(Precision precision, const F &f) {
    switch (precision) {
    case Precision::s:
        return f.template operator()<float, 1>();
    case Precision::d:
        return f.template operator()<double, 1>();
    case Precision::c:
        return f.template operator()<float, 2>();
    case Precision::z:
        return f.template operator()<double, 2>();
    case Precision::h:
    case Precision::b:
        fail(SHEAF_ERR_INTERNAL, "a product has results of 16 bits");
    }
}

template <class Real>
Real *element_at(const Matrix &matrix, int64_t row, int64_t column) {
    return reinterpret_cast<Real *>(matrix.data + row * matrix.rows.stride +
                                    column * matrix.columns.stride);
}

} // namespace sheaf::host
