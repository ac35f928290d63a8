// The cost model that picks a product's tiles and slices.
#pragma once

#include "backend/cuda/gemm/tiles.hpp"

#include <vector>

namespace sheaf::cuda::gemm {

struct HardwareInfo {
    int sm_count;
    bool pipelined; // it runs Hopper's kernels
    int64_t most_partial_bytes = INT64_MAX;
};

// How a product is cut into units. See Schedule.
struct GemmConfig {
    size_t tile = 0; // among those of the launch
    int64_t split_k_tiles = 0;
    int64_t split_k_size = 0;
    double microseconds = 0; // as predicted
};

struct Launch {
    Product product;
    GemmConfig config;
    std::span<const Tile> tiles = tiles_of(product.precision);

    [[nodiscard]] const Tile &tile() const { return tiles[config.tile]; }
    [[nodiscard]] bool sliced_k() const {
        return tiles.data() == sliced_k_tiles_of(product.precision).data();
    }
    [[nodiscard]] bool has_short_sums() const; // fanned, or all in many slices
    [[nodiscard]] int64_t splits() const;
    [[nodiscard]] int64_t partial_bytes() const;
};

int64_t tile_count(const Product &product, const Tile &tile);

// One launch, in the best of these tiles.
Launch best_of(const Product &product, std::span<const Tile> tiles, const HardwareInfo &hardware);

// In the product's own precision. It depends on the sizes, the math mode and the chip alone.
Launch in_one_launch(const Product &product, const HardwareInfo &hardware);

// That launch, or up to three if its ragged edges are better left to others.
std::vector<Launch> with_edges(const Product &product, const Launch &whole,
                               const HardwareInfo &hardware);

} // namespace sheaf::cuda::gemm
