// Starts the wgmma kernel.
#pragma once

#include "backend/cuda/gemm/mixed/operands.hpp"

namespace sheaf::cuda::gemm::wgmma {

void load_kernels(const Architecture &architecture);

void start_main_loop(const GemmLaunch &launch, mixed::Format format,
                     const std::array<mixed::Operand, 2> &operands, const Params<float> &common,
                     const HardwareInfo &hardware, cudaStream_t stream);

} // namespace sheaf::cuda::gemm::wgmma
