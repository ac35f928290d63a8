// Starts the kernels of a product on the tensor cores.
#pragma once

#include "backend/cuda/gemm/common/fallback.hpp"
#include "backend/cuda/gemm/sm90/wgmma/plan.hpp"
#include "backend/cuda/runtime/stream.hpp"

namespace sheaf::cuda::gemm::wgmma {

// In the current context, which runs Hopper's kernels.
void load_kernels();

// Within the stream's scope. Without a `workspace` it borrows one.
void start(const Product &product, const WgmmaPlan &plan, HardwareInfo hardware, CudaStream &stream,
           std::byte *workspace = nullptr);

// The predicate under which the split kernel runs.
FallbackPredicate predicate_of(const Product &block, const RangeStatistics *statistics);

// One block of the plan, in a tile of its format.
void start_block(const GemmLaunch &launch, const WgmmaPlan &plan, const HardwareInfo &hardware,
                 CudaStream &stream, std::byte *workspace);

} // namespace sheaf::cuda::gemm::wgmma
