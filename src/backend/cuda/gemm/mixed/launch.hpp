// Starts the kernels of a product on the tensor cores.
#pragma once

#include "backend/cuda/gemm/common/fallback.hpp"
#include "backend/cuda/gemm/mixed/plan.hpp"
#include "backend/cuda/runtime/stream.hpp"

namespace sheaf::cuda::gemm::mixed {

// In the current context.
void load_kernels(const Architecture &architecture);

// Within the stream's scope. Without a `workspace` it borrows one.
void start(const Product &product, const MixedPlan &plan, HardwareInfo hardware, CudaStream &stream,
           std::byte *workspace = nullptr);

// The predicate under which the split kernel runs.
FallbackPredicate predicate_of(const Product &block, const RangeStatistics *statistics);

// One block of the plan, in a tile of its format.
void start_block(const GemmLaunch &launch, const MixedPlan &plan, const HardwareInfo &hardware,
                 CudaStream &stream, std::byte *workspace);

} // namespace sheaf::cuda::gemm::mixed
