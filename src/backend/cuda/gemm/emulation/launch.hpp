// Starts the kernels of a product of doubles on the integer tensor cores.
#pragma once

#include "backend/cuda/gemm/emulation/plan.hpp"
#include "backend/cuda/runtime/stream.hpp"

namespace sheaf::cuda::gemm::emulation {

// In the current context.
void load_kernels(const Architecture &architecture, Precision precision);

// Within the stream's scope. Without a `workspace` it borrows one. The guard leaves its Findings at
// the start of the workspace.
void start(const Product &product, const EmulationPlan &plan, HardwareInfo hardware,
           CudaStream &stream, std::byte *workspace = nullptr);

} // namespace sheaf::cuda::gemm::emulation
