// 16-bit operands, for the kernels that widen them to floats.
#pragma once

#include "backend/cuda/gemm/common/ptx.cuh"
#include "backend/interface/floats.hpp"

namespace sheaf::cuda::gemm {

struct Float16 {
    uint16_t bits;
    SHEAF_DEVICE explicit operator float() const { return from_float16(bits); }
};

struct Bfloat16 {
    uint16_t bits;
    SHEAF_DEVICE explicit operator float() const { return from_bfloat16(bits); }
};

} // namespace sheaf::cuda::gemm
