// Brings a block's factors into the form that bulk copies take.
#pragma once

#include "backend/cuda/gemm/wgmma/params.hpp"
#include "backend/cuda/gemm/wgmma/plan.hpp"
#include "backend/cuda/runtime/stream.hpp"

namespace sheaf::cuda::gemm::wgmma {

// A and B. It starts the copies that the plan asks for. A split leaves its Findings at `workspace`.
std::array<TmaOperand, 2> prepare_operands(const Product &block, const WgmmaPlan &plan,
                                           std::byte *workspace, CudaStream &stream);

} // namespace sheaf::cuda::gemm::wgmma
