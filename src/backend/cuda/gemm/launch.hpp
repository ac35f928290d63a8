// Starts the kernels of a product.
#pragma once

#include "backend/cuda/gemm/choose.hpp"
#include "backend/cuda/runtime/stream.hpp"

namespace sheaf::cuda::gemm {

// Of the current context.
Chip current_chip(Precision precision);

// Within the stream's scope. A product has at most 2^30 tiles, and a depth of at most 2^30. Without
// room for `partials` it borrows some.
void start(std::span<const Launch> launches, const Chip &chip, CudaStream &stream,
           std::byte *partials = nullptr);

} // namespace sheaf::cuda::gemm
