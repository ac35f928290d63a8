// Brings a block's operands into a form that TMA can load.
#pragma once

#include "backend/cuda/gemm/sm90/wgmma/params.hpp"
#include "backend/cuda/gemm/sm90/wgmma/plan.hpp"
#include "backend/cuda/runtime/stream.hpp"

namespace sheaf::cuda::gemm::wgmma {

// Starts the copies that the plan asks for, and returns A and B. The split format leaves its
// RangeStatistics at `workspace`.
std::array<TmaOperand, 2> prepare_operands(const Product &block, const WgmmaPlan &plan,
                                           std::byte *workspace, CudaStream &stream);

} // namespace sheaf::cuda::gemm::wgmma
