// A caller's matrix: whether it is one, how it is laid out, and where it lives.
#pragma once

#include "backend/interface/product.hpp"
#include "engine/pointer_query.hpp"

#include <sheaf/gemm.h>

namespace sheaf {

struct Counts {
    int64_t rows, columns, batch;
};

// Refuses a pointer or a span that cannot be, unless the matrix is empty.
Matrix operand(const void *data, Counts counts, const sheaf_strides &strides, Precision precision,
               bool conjugate, const char *name);

bool overlaps_itself(const Matrix &matrix, Precision precision);

// The order of its packed elements: along its denser side first, and matrix by matrix.
NodeRef layout_of(const Matrix &matrix, Precision precision);

// The matrix that these packed elements make at `data`.
Matrix packed_at(std::byte *data, const Matrix &matrix, Precision precision);

// Pinned memory of several allocations counts as closed to the GPUs, since a copy engine takes one.
MemoryType memory_type_of(const Matrix &matrix, Precision precision, PointerQuery &query,
                          const char *name);

} // namespace sheaf
