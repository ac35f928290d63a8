// Brings a block's factors into the form that bulk copies take.
#pragma once

#include "backend/cuda/gemm/wgmma/job.hpp"
#include "backend/cuda/gemm/wgmma/plan.hpp"
#include "backend/cuda/runtime/stream.hpp"

namespace sheaf::cuda::gemm::wgmma {

// A and B. It starts the copies that the plan asks for. A split leaves its Findings at `workspace`.
std::array<MappedFactor, 2> prepare_factors(const Product &block, const Plan &plan,
                                            std::byte *workspace, CudaStream &stream);

} // namespace sheaf::cuda::gemm::wgmma
