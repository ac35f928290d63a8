// Starts the kernels of a product on the tensor cores.
#pragma once

#include "backend/cuda/gemm/gate.hpp"
#include "backend/cuda/gemm/wgmma/plan.hpp"
#include "backend/cuda/runtime/stream.hpp"

namespace sheaf::cuda::gemm::wgmma {

// In the current context, which runs Hopper's kernels.
void load_kernels();

// Within the stream's scope. Without a `workspace` it borrows one.
void start(const Product &product, const Plan &plan, Chip chip, CudaStream &stream,
           std::byte *workspace = nullptr);

// Open for the split.
Gate gate_of(const Product &block, const Findings *findings);

// One block of the plan, in a tile of its format.
void start_block(const Launch &launch, const Plan &plan, const Chip &chip, CudaStream &stream,
                 std::byte *workspace);

} // namespace sheaf::cuda::gemm::wgmma
