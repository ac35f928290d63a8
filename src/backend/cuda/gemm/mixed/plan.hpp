// How a product of floats would run on the tensor cores: which operands are copied first, the
// blocks whose copies fit the workspace, and the predicted time.
#pragma once

#include "backend/cuda/gemm/common/cost_model.hpp"
#include "backend/cuda/gemm/mixed/format.hpp"

#include <cmath>
#include <optional>

namespace sheaf::cuda::gemm::mixed {

// How one operand reaches the main loop.
struct OperandPlan {
    enum class Copy : uint8_t { none, repacked, converted };

    Copy copy;
    bool k_major;
    int64_t maxima_at = 0, zeros_at = 0, copy_at = 0; // in the workspace
};

// The workspace begins with the range statistics, and ends with the partial sums.
struct MixedPlan {
    Format format;
    OperandPlan a, b;
    int64_t rows, columns, k, matrices; // of a block
    int64_t partials_at = 0, bytes = 0;
    double microseconds = 0;
};

// What the input type or the math mode allows. C is not row-major.
std::optional<Format> format_for(const Product &product);

// Of a description that is not portable.
std::span<const Tile> tiles_of(const Architecture &architecture, Format format,
                               Precision precision);

// None if the smallest block needs more than `most_bytes`, or if it would take over `most_us`.
std::optional<MixedPlan> plan_for(const Product &product, Format format, HardwareInfo hardware,
                                  int64_t most_bytes, double most_us = HUGE_VAL);

// Only if that is allowed, and faster than the plain kernels.
std::optional<MixedPlan> faster_plan(const Product &product, double plain_us,
                                     const HardwareInfo &hardware, int64_t most_bytes);

// The layout, in reals, of a block's copy of A or of B transposed. A matrix that the batch shares
// is copied once.
Matrix copy_of(const Matrix &operand, bool is_a, const OperandPlan &operand_plan, Precision input,
               std::byte *data);

// The stride between the maxima of successive matrices.
int64_t padded_mn(const Matrix &operand);

} // namespace sheaf::cuda::gemm::mixed
