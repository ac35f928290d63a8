// The host backend. It has no queue: its work is done when the call returns.
#pragma once

#include "backend/interface/product.hpp"
#include "backend/interface/transfer.hpp"

namespace sheaf::host {

// The processor can reach both sides, and neither has an index list.
void run(const Transfer &transfer);

// The same, for a piece of a move so large that its target would not stay in the cache anyway.
void run_bulk(const Transfer &transfer);

void multiply(const Product &product);

bool has_avx2();
bool has_blas();

} // namespace sheaf::host
