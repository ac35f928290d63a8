// Starts the wgmma kernel.
#pragma once

#include "backend/cuda/gemm/mixed/operands.hpp"
#include "backend/cuda/gemm/sm90/wgmma/params.hpp"

namespace sheaf::cuda::gemm::wgmma {

TmaOperand for_tma(const mixed::Operand &operand, Format format);

// For any kernel whose body is run_pipeline.
void launch_clusters(const void *kernel, const GemmLaunch &launch, void **arguments,
                     const HardwareInfo &hardware, cudaStream_t stream);

void load_kernels(const Architecture &architecture);

void start_main_loop(const GemmLaunch &launch, mixed::Format format,
                     const std::array<mixed::Operand, 2> &operands, const Params<float> &common,
                     const HardwareInfo &hardware, cudaStream_t stream);

} // namespace sheaf::cuda::gemm::wgmma
