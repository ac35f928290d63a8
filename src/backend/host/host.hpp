// The host backend. It has no queue: its work is done when the call returns.
#pragma once

#include "backend/interface/product.hpp"
#include "backend/interface/transfer.hpp"

namespace sheaf::host {

// The processor can reach all of it. An index list has only values, and those that the move uses
// are within its bound.
void run(const Transfer &transfer);

// Whether `first` plus each of the values lies in [0, bound).
bool all_below(ColumnView values, int64_t count, uint64_t first, int64_t bound);

// The same, for a piece of a move so large that its target would not stay in the cache anyway.
void run_bulk(const Transfer &transfer);

void multiply(const Product &product);

bool has_avx2();
bool has_blas();

} // namespace sheaf::host
