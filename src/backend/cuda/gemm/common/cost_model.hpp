// The cost model that picks a product's tile and its split-K.
#pragma once

#include "backend/cuda/gemm/common/architecture.hpp"

#include <vector>

namespace sheaf::cuda::gemm {

struct HardwareInfo {
    const Architecture *architecture;
    int sm_count;
    int64_t most_partial_bytes = INT64_MAX;

    [[nodiscard]] HardwareInfo without_split_k() const { return {architecture, sm_count, 0}; }
};

// How a product is divided into work tiles. See TileScheduler.
struct GemmConfig {
    size_t tile = 0; // an index into GemmLaunch::tiles
    int64_t split_k_tiles = 0;
    int64_t split_k_size = 0;
    double microseconds = 0; // as predicted
};

struct GemmLaunch {
    Product product;
    GemmConfig config;
    std::span<const Tile> tiles; // all of one family

    [[nodiscard]] const Tile &tile() const { return tiles[config.tile]; }
    [[nodiscard]] bool has_short_sums() const; // sliced-K, or many splits of every tile
    [[nodiscard]] int64_t splits() const;
    [[nodiscard]] int64_t partial_bytes() const;
};

int64_t tile_count(const Product &product, const Tile &tile);

// One launch, in the best of these tiles.
GemmLaunch best_of(const Product &product, std::span<const Tile> tiles,
                   const HardwareInfo &hardware);

// The best single launch without wgmma. Only the sizes, math mode and hardware decide it.
GemmLaunch in_one_launch(const Product &product, const HardwareInfo &hardware);

// `whole`, or up to three launches if its ragged edges run faster in other tiles.
std::vector<GemmLaunch> with_edges(const Product &product, const GemmLaunch &whole,
                                   const HardwareInfo &hardware);

} // namespace sheaf::cuda::gemm
