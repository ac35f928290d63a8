// Seeded random GEMMs, and their check against long double arithmetic.
#pragma once

#include "support/place.hpp"
#include "support/random.hpp"

namespace sheaf::test {

inline const std::vector<sheaf_type> gemm_types{SHEAF_FLOAT, SHEAF_DOUBLE, SHEAF_COMPLEX_FLOAT,
                                                SHEAF_COMPLEX_DOUBLE};

struct Storage {
    sheaf_strides strides;
    int64_t shift = 0; // of its lowest element from an aligned address, in reals
    bool conjugate = false;
};

struct GemmCase {
    enum class Data : uint8_t {
        uniform,
        special, // with some NaN and infinity
        whole    // exact in any order, so that a large product is checked by two of its projections
    };

    sheaf_type type;
    int64_t m, n, k, batch = 1;
    std::complex<double> alpha = 1, beta = 0;
    Storage a{}, b{}, c{};
    Data data = Data::uniform;
    int64_t workspace_bytes = 0;
    sheaf_type input_type = nullptr;
    sheaf_math math = SHEAF_MATH_DEFAULT;
};

// With `as_blas`, only what BLAS's arguments can say.
GemmCase random_gemm(Random &random, sheaf_type type, int64_t m, int64_t n, int64_t k,
                     int64_t batch, bool as_blas = false);

// Sizes at and round the edges of every tile, with at most about `most_work` multiplications.
GemmCase random_gemm(Random &random, int64_t most_work, bool as_blas = false);

// The types and math modes that may use the tensor cores.
struct GemmMode {
    sheaf_type type, input_type;
    sheaf_math math;

    [[nodiscard]] GemmCase of(GemmCase gemm) const;
};

inline const std::vector<GemmMode> gemm_modes{{SHEAF_FLOAT, SHEAF_FLOAT16, SHEAF_MATH_DEFAULT},
                                              {SHEAF_FLOAT, SHEAF_BFLOAT16, SHEAF_MATH_DEFAULT},
                                              {SHEAF_FLOAT, nullptr, SHEAF_MATH_TF32},
                                              {SHEAF_FLOAT, nullptr, SHEAF_MATH_SPLIT},
                                              {SHEAF_COMPLEX_FLOAT, nullptr, SHEAF_MATH_TF32},
                                              {SHEAF_COMPLEX_FLOAT, nullptr, SHEAF_MATH_SPLIT}};

struct GemmSite {
    sheaf_memory a, b, c;
    std::function<void(const sheaf_gemm &)> run; // and wait
    void (*copy)(void *dst, const void *src, size_t bytes, sheaf_memory kind) = plain_copy;
};

// A and B lie among NaNs, as does an unread C. Every byte round and between C's elements must stay.
testing::AssertionResult multiplies(const GemmCase &gemm, const GemmSite &site, Random &random);

void check_random_gemms(const GemmSite &site, uint64_t seed, int rounds,
                        const std::function<GemmCase(Random &)> &make);

// Small workspaces, so that small matrices travel in many tiles.
GemmCase random_tiled_gemm(Random &random);

// Runs in a queue, which may be null, and waits.
std::function<void(const sheaf_gemm &)> gemm_in(sheaf_queue queue);

// The same through sheaf_sgemm and its kin.
std::function<void(const sheaf_gemm &)> blas_gemm_in(sheaf_queue queue);

} // namespace sheaf::test
