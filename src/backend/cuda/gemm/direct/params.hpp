// What a launch of the direct or the batched kernel needs beside Params.
#pragma once

#include "backend/cuda/gemm/common/cost_model.hpp"
#include "backend/cuda/gemm/common/params.hpp"

namespace sheaf::cuda::gemm {

DirectParams direct_params_of(const GemmLaunch &launch);
size_t direct_shared_bytes(const GemmLaunch &launch);

} // namespace sheaf::cuda::gemm
