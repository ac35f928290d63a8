// What one load or store of a tile moves.
#pragma once

#include "support/portable.hpp"

#include <cstdint>

namespace sheaf::simt {

constexpr uint32_t warp_threads = 32;

// The unit of the GPU's cache. One that is written in part must be filled from memory, which goes
// faster if it is prefetched.
constexpr uint32_t sector_bytes = 32;

// Up to 16 bytes in registers. Lanes past a narrower word are zero, and cost nothing.
struct Word {
    uint32_t x = 0, y = 0, z = 0, w = 0;
};

// What an atomic instruction does. add_real flushes a float's subnormals to zero.
enum class Atomic : uint8_t {
    add,
    add_real,
    min_signed,
    max_signed,
    min,
    max,
    bit_and,
    bit_or,
    bit_xor
};

SHEAF_HOST_DEVICE Uint128 number_of(Word word) {
    return Uint128{uint64_t{word.w} << 32 | word.z} << 64 | (uint64_t{word.y} << 32 | word.x);
}

SHEAF_HOST_DEVICE Word word_of(Uint128 number) {
    return {static_cast<uint32_t>(number), static_cast<uint32_t>(number >> 32),
            static_cast<uint32_t>(number >> 64), static_cast<uint32_t>(number >> 96)};
}

} // namespace sheaf::simt
