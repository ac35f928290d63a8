// Chooses a GPU's description.
#pragma once

#include "backend/cuda/gemm/sm80/architecture.hpp"
#include "backend/cuda/gemm/sm90/architecture.hpp"
#include "backend/cuda/runtime/compatibility.hpp"

namespace sheaf::cuda::gemm {

inline constexpr std::array all_architectures{
    &portable_architecture, &sm75_architecture, &sm80_architecture,  &sm86_architecture,
    &sm89_architecture,     &sm90_architecture, &sm100_architecture, &sm120_architecture};

struct ReportedLimits {
    int shared_bytes;  // the most that a block may have
    int fp32_per_fp64; // the ratio of the two rates
};

// A description whose kernels this GPU can run from this build's code. `wanted` is the capability
// of SHEAF_GEMM_ARCH, or 0 for the nearest one.
const Architecture &architecture_for(const Code &code, const Platform &platform,
                                     const ReportedLimits &limits, int wanted = 0);

} // namespace sheaf::cuda::gemm
