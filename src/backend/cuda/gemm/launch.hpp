// Starts the kernels of a product.
#pragma once

#include "backend/cuda/gemm/cost_model.hpp"
#include "backend/cuda/gemm/params.hpp"
#include "backend/cuda/runtime/stream.hpp"

#include <string>

namespace sheaf::cuda::gemm {

// Of the current context.
HardwareInfo current_hardware(Precision precision);

// Within the stream's scope. A product has at most 2^30 tiles, and a depth of at most 2^30. Without
// room for `partials` it borrows some.
void start(std::span<const Launch> launches, const HardwareInfo &hardware, CudaStream &stream,
           std::byte *partials = nullptr, const FallbackPredicate &predicate = {});

// Follows a kernel that has run the job, if any of its tiles are sliced.
template <class Real>
void reduce_split_k(const Launch &launch, Params<Real> &params, cudaStream_t stream);

void log_launch(const Launch &launch, const std::string &kernel, int device);

} // namespace sheaf::cuda::gemm
