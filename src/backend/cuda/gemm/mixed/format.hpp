// What the tensor cores multiply in place of plain floats.
#pragma once

#include "support/portable.hpp"

#include <cstdint>

namespace sheaf::cuda::gemm::mixed {

// Only the emulated mode has `int8`, which counts four bytes as one number.
enum class Format : uint8_t { float16, bfloat16, tf32, split, int8 };

// A split number counts with both its parts.
SHEAF_HOST_DEVICE constexpr int number_bytes(Format format) {
    return format == Format::float16 || format == Format::bfloat16 ? 2 : 4;
}

// A copy's rows or columns are padded to this, which is also the width of TMA's widest swizzle.
constexpr int swizzle_bytes = 128;

// No tile has a longer side.
constexpr int longest_side = 256;

} // namespace sheaf::cuda::gemm::mixed
