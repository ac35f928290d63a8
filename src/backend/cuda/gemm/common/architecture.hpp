// What describes a GPU architecture to GEMM: its rates, and its tiles for each family of kernels.
#pragma once

#include "backend/interface/product.hpp"

#include <array>
#include <cmath>
#include <span>

namespace sheaf::cuda::gemm {

// Whose instructions a description's kernels use. Those of sm_80 run on every later chip.
enum class Generation : uint8_t { portable, sm80, sm90 };

// `pipelined` is a generation's kernel for plain products, and `mma` the same for 16-bit operands
// and TF32. The last two run the plans of mixed/plan.hpp, for sm_90 and for sm_80.
enum class Family : uint8_t { portable, direct, batched, pipelined, mma, wgmma, converted };

// Whether the host arranges the threads of a block, and a Tile is that of one thread.
constexpr bool is_arranged(Family family) {
    return family == Family::direct || family == Family::batched;
}

// Each tile is compiled into a kernel of its own. Without producers, all its warps copy.
struct Tile {
    int rows = 0, columns = 0, k = 0; // k is that of one stage
    int warp_rows = 0, warp_columns = 0;
    int unroll_k = 0;              // of the inner loop
    int stages = 0, producers = 0; // of the ring in shared memory, and the warps that fill it
    int blocks = 1;                // resident on an SM
    // Shares of Rates::fmas, measured on Hopper: with all those blocks on the SM, and with one.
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

// The real multiply-adds of an SM in a clock cycle. Those of tensor cores are for the shapes of
// mma.sync that Ampere has, and TF32 has half of FP16's.
struct Throughput {
    double fp32, fp64, fp64_mma = 0, fp16_mma = 0;
};

constexpr Throughput hopper_throughput{.fp32 = 128, .fp64 = 64, .fp64_mma = 64, .fp16_mma = 1365};
constexpr double hopper_megahertz = 1980;

struct Rates {
    double megahertz;
    Throughput throughput;
    // In a microsecond: of operands, and of split-K's sums, which stay in the cache.
    double memory_bytes, partial_bytes = 1.6 * memory_bytes;
    // Fixed costs, as on Hopper: a GEMM, its reduction, an operand's copy.
    double launch_us = 2.2, reduce_us = 4.3, pass_us = 4.5;

    // The unit of a tile's speed: what one SM of Hopper does in FP32 in a microsecond, at this
    // clock.
    [[nodiscard]] constexpr double fmas() const { return hopper_throughput.fp32 * megahertz; }

    [[nodiscard]] constexpr bool has_fast_fp64() const {
        return throughput.fp32 <= 4 * throughput.fp64;
    }

    // All times are measured on Hopper, and limits that overlap add as squares. So this is the
    // further limit of a chip with fewer such units, in cycles for a multiply-add.
    [[nodiscard]] double extra_cycles(double Throughput::*unit) const {
        const double here = 1 / (throughput.*unit), there = 1 / (hopper_throughput.*unit);
        return here > there ? std::sqrt(here * here - there * there) : 0;
    }
};

// Kernels reach about nine tenths of a memory's published bandwidth.
constexpr double gigabytes_a_second(double published) {
    return 900 * published;
}

constexpr Rates hopper_rates{.megahertz = hopper_megahertz,
                             .throughput = hopper_throughput,
                             .memory_bytes = 4.3e6,
                             .partial_bytes = 7e6};

struct Architecture {
    using Tiles = std::array<std::span<const Tile>, 4>; // for S, D, C and Z

    int capability = 0;   // 80 for sm_80
    int shared_bytes = 0; // the most that a block may have
    Rates rates;
    Generation generation = Generation::portable;
    Tiles portable{}, direct{}, batched{}, pipelined{};
    std::span<const Tile> mma_of_halves{}, mma_of_tf32{};

    // A chip with the same kernels.
    [[nodiscard]] constexpr Architecture for_chip(int number, int shared_kibibytes,
                                                  const Rates &of_chip) const {
        Architecture chip = *this;
        chip.capability = number;
        chip.shared_bytes = shared_kibibytes << 10;
        chip.rates = of_chip;
        return chip;
    }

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
