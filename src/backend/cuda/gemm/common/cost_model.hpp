// The cost model that picks a product's tile and its split-K.
#pragma once

#include "backend/cuda/gemm/direct/tiles.hpp"

#include <vector>

namespace sheaf::cuda::gemm {

struct HardwareInfo {
    const Architecture *architecture;
    int sm_count;
    int64_t most_partial_bytes = INT64_MAX;
    bool overlaps_launches = false; // see await_earlier_kernel

    [[nodiscard]] HardwareInfo without_split_k() const {
        return {architecture, sm_count, 0, overlaps_launches};
    }
    bool operator==(const HardwareInfo &) const = default;
};

// How a product is divided into work tiles. See TileScheduler.
struct GemmConfig {
    size_t tile = 0; // an index into GemmLaunch::tiles
    int64_t split_k_tiles = 0;
    int64_t split_k_size = 0;
    double microseconds = 0; // as predicted
    DirectThreads threads{}; // for Family::direct
};

struct GemmLaunch {
    Product product;
    GemmConfig config;
    std::span<const Tile> tiles; // all of one family

    [[nodiscard]] Tile tile() const; // of a block
    [[nodiscard]] int64_t splits() const;
    [[nodiscard]] int64_t partial_bytes() const;
};

// To read and write each operand once.
double memory_us(const Product &product, const Rates &rates);

int64_t tile_count(const Product &product, const Tile &tile);

// One launch, in the best of these tiles.
GemmLaunch best_of(const Product &product, std::span<const Tile> tiles,
                   const HardwareInfo &hardware);

// The best single launch without copies of the operands.
GemmLaunch in_one_launch(const Product &product, const HardwareInfo &hardware);

// `whole`, or up to three launches if its ragged edges run faster in other tiles.
std::vector<GemmLaunch> with_edges(const Product &product, const GemmLaunch &whole,
                                   const HardwareInfo &hardware);

} // namespace sheaf::cuda::gemm
