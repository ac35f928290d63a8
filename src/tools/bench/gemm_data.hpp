// Random operands on the GPU, and the error of a product.
#pragma once

#include "tools/bench/hand_kernels.hpp"

namespace sheaf::bench {

enum class Real : uint8_t { float16, bfloat16, float32, float64 };

enum class Data : uint8_t {
    signs,      // 1 or -1, which add up the same in any order
    uniform,    // from -1 to 1
    positive,   // from 0 to 1
    cancelling, // positive, and then B's second half nearly undoes its first
    graded,     // each number has a scale from 2^-10 to 2^10
    scaled,     // each row of A or column of B has one from 2^-50 to 2^50
    wide        // each number has one from 2^-60 to 2^60
};

// A column-major A or B. If it is copied, `exact` gets its reals as doubles, and `moduli` the size
// of each element.
struct OperandFill {
    void *memory;
    Real real;
    int parts;
    int64_t mn_count, k;
    bool is_b;
    double *exact = nullptr, *moduli = nullptr;
};

void fill_operand(const OperandFill &operand, Data data, cudaStream_t stream);

// The largest |found - exact| / scale of `count` elements. A NaN counts as infinite.
double largest_error(const float *found, const double *exact, const double *scales, int parts,
                     int64_t count, cudaStream_t stream);

} // namespace sheaf::bench
