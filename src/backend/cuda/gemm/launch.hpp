// Starts the kernels of a product.
#pragma once

#include "backend/cuda/gemm/common/cost_model.hpp"
#include "backend/cuda/gemm/common/params.hpp"
#include "backend/cuda/runtime/compatibility.hpp"
#include "backend/cuda/runtime/stream.hpp"

#include <string>

namespace sheaf::cuda::gemm {

// The description whose kernels this GPU can run from this build's code.
const Architecture &architecture_for(const Code &code, const Platform &platform,
                                     bool portable_only);

// Loads a kernel into the current context, and allows it this much dynamic shared memory.
void load_kernel(const void *kernel, int shared_bytes = 0);

// Of the current context.
HardwareInfo current_hardware(Precision precision);

// Call it within the stream's scope. The number of tiles and k are at most 2^30. If `partials` is
// null, it borrows a workspace for them.
void start(std::span<const GemmLaunch> launches, const HardwareInfo &hardware, CudaStream &stream,
           std::byte *partials = nullptr, const FallbackPredicate &predicate = {});

// Launches the split-K reduction, if the launch needs one.
template <class Real>
void reduce_split_k(const GemmLaunch &launch, Params<Real> &params, const HardwareInfo &hardware,
                    cudaStream_t stream);

void log_launch(const GemmLaunch &launch, const std::string &kernel, int device);

} // namespace sheaf::cuda::gemm
