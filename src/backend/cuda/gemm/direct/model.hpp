// Arranges the threads of the direct and the batched kernels for a product, and predicts their
// time.
#pragma once

#include "backend/cuda/gemm/common/cost_model.hpp"

#include <optional>

namespace sheaf::cuda::gemm {

bool suits_direct_kernel(const Product &product);
bool suits_batched_kernel(const Product &product);

// The fastest launch of either. None if that would take `most_us` or longer.
std::optional<GemmLaunch> best_direct(const Product &product, const HardwareInfo &hardware,
                                      double most_us);

} // namespace sheaf::cuda::gemm
