// Starts the kernels of a product.
#pragma once

#include "backend/cuda/gemm/common/cost_model.hpp"
#include "backend/cuda/gemm/common/kernels.hpp"
#include "backend/cuda/gemm/common/params.hpp"
#include "backend/cuda/runtime/stream.hpp"

#include <string>

namespace sheaf::cuda::gemm {

// For A and B of this precision.
GemmKernels kernels_for(const Architecture &architecture, Precision input);

// Loads a kernel into the current context, and allows it this much dynamic shared memory. It
// refuses one that needs more than the description allows.
void load_kernel(const void *kernel, const Architecture &architecture, int shared_bytes = 0);

// Of the current context.
HardwareInfo current_hardware(Precision precision);

// Call it within the stream's scope. The number of tiles and k are at most 2^30. If `partials` is
// null, it borrows a workspace for them.
void start(std::span<const GemmLaunch> launches, const HardwareInfo &hardware, CudaStream &stream,
           std::byte *partials = nullptr, const FallbackPredicate &predicate = {});

void launch_kernel(const void *kernel, dim3 grid, dim3 block, size_t shared_bytes, void **arguments,
                   const HardwareInfo &hardware, cudaStream_t stream);

// Launches the split-K reduction, if the launch needs one.
template <class Real>
void reduce_split_k(const GemmLaunch &launch, Params<Real> &params, const HardwareInfo &hardware,
                    cudaStream_t stream);

void log_launch(const GemmLaunch &launch, const std::string &kernel, int device);

} // namespace sheaf::cuda::gemm
