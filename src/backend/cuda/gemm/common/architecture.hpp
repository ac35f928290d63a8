// What describes a GPU architecture to GEMM: its rates, and its tiles for each family of kernels.
#pragma once

#include "backend/interface/product.hpp"

#include <array>
#include <span>

namespace sheaf::cuda::gemm {

// `mma` is the pipelined kernel for 16-bit operands and TF32.
enum class Family : uint8_t { portable, direct, batched, pipelined, mma, wgmma };

// Whether the host arranges the threads of a block, and a Tile is that of one thread.
constexpr bool is_arranged(Family family) {
    return family == Family::direct || family == Family::batched;
}

// Each tile is compiled into a kernel of its own.
struct Tile {
    int rows = 0, columns = 0, k = 0; // k is that of one stage
    int warp_rows = 0, warp_columns = 0;
    int unroll_k = 0;              // of the inner loop
    int stages = 0, producers = 0; // of the ring in shared memory, and the warps that fill it
    int blocks = 1;                // resident on an SM
    // Measured shares of Rates::fmas: with all those blocks on the SM, and with one of several.
    float speed = 0, solo_speed = 0;
    float overhead = 0;    // a work tile's prologue and epilogue, as the k that takes as long
    float slow_copies = 0; // the share that is added if both operands are copied by elements
    int cluster = 1;       // the SMs that share it
    int matrices = 1;      // of a batch
    Family family = Family::portable;
};

template <size_t count>
constexpr std::array<Tile, count> tiles_for(Family family, const Tile (&given)[count]) {
    std::array<Tile, count> tiles = std::to_array(given);
    for (Tile &tile : tiles)
        tile.family = family;
    return tiles;
}

struct Rates {
    double fmas;                          // real FP32 multiply-adds of one SM in a microsecond
    double memory_bytes, partial_bytes;   // in a microsecond: of operands, and of split-K's sums
    double launch_us, reduce_us, pass_us; // fixed costs: a GEMM, its reduction, an operand's copy
};

constexpr Rates hopper_rates{.fmas = 128 * 1980.0,
                             .memory_bytes = 4.3e6,
                             .partial_bytes = 7e6,
                             .launch_us = 2.2,
                             .reduce_us = 4.3,
                             .pass_us = 4.5};

struct Architecture {
    using Tiles = std::array<std::span<const Tile>, 4>; // for S, D, C and Z

    Rates rates;
    Tiles portable{}, direct{}, batched{}, pipelined{};
    std::span<const Tile> mma_of_halves{}, mma_of_tf32{};
    bool has_wgmma = false; // whose tiles depend on the operands' format

    // The precision is that of A and B. 16-bit operands share the tiles of S where they are
    // widened.
    [[nodiscard]] constexpr std::span<const Tile> tiles(Family family, Precision precision) const {
        const bool halves = real_bytes(precision) == 2;
        if (family == (halves ? Family::pipelined : Family::mma) && precision != Precision::s)
            return {};
        if (family == Family::mma)
            return halves ? mma_of_halves : mma_of_tf32;
        return (family == Family::portable ? portable
                : family == Family::direct ? direct
                : family == Family::batched
                    ? batched
                    : pipelined)[static_cast<size_t>(halves ? Precision::s : precision)];
    }
};

} // namespace sheaf::cuda::gemm
