// Random operands on the GPU, and the error of a product.
#pragma once

#include "tools/bench/hand_kernels.hpp"

#include <array>
#include <utility>

namespace sheaf::bench {

enum class Real : uint8_t { float16, bfloat16, float32, float64 };

enum class Data : uint8_t {
    signs,      // 1 or -1, which add up the same in any order
    uniform,    // from -1 to 1
    positive,   // from 0 to 1
    cancelling, // positive, and then B's second half nearly undoes its first
    graded,     // each number has a scale from 2^-10 to 2^10
    scaled,     // each row of A or column of B has one from 2^-50 to 2^50
    wide,       // each number has one from 2^-60 to 2^60
    opposed,    // each column of A has one up to 2^30, and that row of B its inverse
    lognormal,  // magnitudes of exp(4 N(0, 1))
    one_nan,    // uniform but for that
    one_infinity
};

// The split mode is measured on the first ones.
constexpr size_t kinds_for_split = 6;
constexpr std::array<std::pair<const char *, Data>, 10> kinds_of_data{
    {{"uniform", Data::uniform},
     {"positive", Data::positive},
     {"cancel", Data::cancelling},
     {"graded", Data::graded},
     {"scaled", Data::scaled},
     {"wide", Data::wide},
     {"opposed", Data::opposed},
     {"lognormal", Data::lognormal},
     {"NaN", Data::one_nan},
     {"infinity", Data::one_infinity}}};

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

// The same for C = AB in D or Z, against double-double sums and relative to |A||B|. It takes every
// 61st column. Where plain sums are not finite, C must be their infinity or NaN.
double largest_error_of_doubles(const sheaf_gemm &gemm, cudaStream_t stream);

} // namespace sheaf::bench
