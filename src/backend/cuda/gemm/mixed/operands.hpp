// Brings a block's operands into a form that the main loop can load.
#pragma once

#include "backend/cuda/gemm/mixed/params.hpp"
#include "backend/cuda/gemm/mixed/plan.hpp"
#include "backend/cuda/runtime/stream.hpp"

namespace sheaf::cuda::gemm::mixed {

// A, or B transposed, in reals.
struct Operand {
    Matrix matrix;
    Maxima maxima; // if it is split
    bool k_major;
};

// Starts the copies that the plan asks for, and returns A and B. The split format leaves its
// RangeStatistics at `workspace`.
std::array<Operand, 2> prepare_operands(const Product &block, const MixedPlan &plan,
                                        std::byte *workspace, CudaStream &stream);

} // namespace sheaf::cuda::gemm::mixed
