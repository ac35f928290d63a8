// The parameters and handles of the conversion passes.
#pragma once

#include "backend/cuda/gemm/common/params.hpp"
#include "backend/cuda/gemm/mixed/format.hpp"

namespace sheaf::cuda::gemm::mixed {

// The magnitude_bits of the maximum of each row of A or column of B, padded to whole tiles.
struct Maxima {
    uint32_t *values;
    int64_t batch_stride;
};

// A float operand and its copy, which is K-major and padded with zeros to whole stages.
struct Conversion {
    OperandView from;
    int32_t mn_count, real_k;
    char *to;
    int64_t mn_pitch, batch_pitch;
    bool doubled; // a complex row of A becomes two: for C's real and imaginary parts
    Maxima maxima;
    uint32_t *zeros; // the count in each row or column, laid out as the maxima
    uint32_t patches;
    Divider<uint32_t> matrix_patches, dense_patches;
};

// A block converts a square patch of reals.
constexpr int patch_side = 64, conversion_threads = 256;

struct ConversionParams {
    Conversion operands[2];
    RangeStatistics *statistics;
    int complex_shift;
};

enum class Pass : uint8_t { measure, split, round };

// It takes ConversionParams.
const void *conversion_kernel(Pass pass);

} // namespace sheaf::cuda::gemm::mixed
