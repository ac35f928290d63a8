// 16-bit operands.
#pragma once

#include "backend/cuda/gemm/common/ptx.cuh"
#include "backend/interface/floats.hpp"

namespace sheaf::cuda::gemm {

struct Float16 {
    uint16_t bits;
    SHEAF_DEVICE explicit operator float() const {
        float value = 0;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
};

struct Bfloat16 {
    uint16_t bits;
    SHEAF_DEVICE explicit operator float() const { return from_bfloat16(bits); }
};

} // namespace sheaf::cuda::gemm
