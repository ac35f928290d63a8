// The cost model that picks a product's tiles and slices.
#pragma once

#include "backend/cuda/gemm/tiles.hpp"

#include <vector>

namespace sheaf::cuda::gemm {

struct Chip {
    int processors;
    bool pipelined; // it runs Hopper's kernels
    int64_t most_partial_bytes = INT64_MAX;
};

// How a product is cut into units. See Schedule.
struct Cut {
    size_t tile = 0; // among those of the launch
    int64_t sliced_tiles = 0;
    int64_t slice_depth = 0;
    double microseconds = 0; // as predicted
};

struct Launch {
    Product product;
    Cut cut;
    std::span<const Tile> tiles = tiles_of(product.precision);

    [[nodiscard]] const Tile &tile() const { return tiles[cut.tile]; }
    [[nodiscard]] bool fanned() const {
        return tiles.data() == fanned_tiles_of(product.precision).data();
    }
    [[nodiscard]] bool has_short_sums() const; // fanned, or all in many slices
    [[nodiscard]] int64_t slices() const;
    [[nodiscard]] int64_t partial_bytes() const;
};

int64_t tile_count(const Product &product, const Tile &tile);

// One launch, in the best of these tiles.
Launch best_of(const Product &product, std::span<const Tile> tiles, const Chip &chip);

// In the product's own precision. It depends on the sizes, the math mode and the chip alone.
Launch in_one_launch(const Product &product, const Chip &chip);

// That launch, or up to three if its ragged edges are better left to others.
std::vector<Launch> with_edges(const Product &product, const Launch &whole, const Chip &chip);

} // namespace sheaf::cuda::gemm
