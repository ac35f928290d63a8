// Decides who computes a product.
#pragma once

#include "backend/interface/product.hpp"
#include "engine/queue.hpp"

namespace sheaf {

// A whole call: finds the operands, multiplies, and waits if there is no queue.
void multiply(const Product &product, int64_t workspace_bytes, Queue *queue);

} // namespace sheaf
