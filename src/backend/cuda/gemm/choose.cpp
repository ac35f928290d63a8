#include "backend/cuda/gemm/choose.hpp"

#include "support/checked.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

namespace sheaf::cuda::gemm {
namespace {

// An H100's figures, for a microsecond. Other chips differ in scale more than in proportion.
constexpr double peak_products = 128 * 1980.0; // real multiply-adds of one multiprocessor
constexpr double memory_bytes = 2.75e6, partial_bytes = 4.9e6;
constexpr double launch_us = 4, reduce_us = 4.9;

constexpr int64_t most_rounds_of_slices = 4; // which bounds the partial sums

class Model {
public:
    Model(const Product &product, const Chip &chip) : product_(product), chip_(chip) {
        const auto m = static_cast<double>(product.m()), n = static_cast<double>(product.n());
        const auto k = static_cast<double>(product.k());
        memory_us_ = ((m + n) * k * element_bytes(product.input_precision) +
                      m * n * element_bytes(product.precision)) *
                     static_cast<double>(product.batch()) / memory_bytes;
    }

    [[nodiscard]] Cut best(size_t index) const {
        return best(index, tiles_of(product_.precision)[index]);
    }

    [[nodiscard]] Cut best(size_t index, const Tile &tile) const {
        const int64_t tiles = tile_count(product_, tile), k = product_.k();
        Cut best{index, 0, 0, total_us(units_us(tile, tiles, k))};

        const int64_t resident = clusters(tile) * tile.blocks, left = tiles % resident;
        const int64_t stages = divide_up(k, tile.depth);
        if (left == 0 || best.microseconds < launch_us + reduce_us)
            return best;
        const double whole_us = units_us(tile, tiles - left, k);
        const auto consider = [&](int64_t units) {
            if (std::min(units / left, stages) < 2)
                return;
            const int64_t depth = divide_up(stages, units / left) * tile.depth;
            units = left * divide_up(k, depth);
            const int64_t bytes =
                units * tile.rows * tile.columns * element_bytes(product_.precision);
            const double us = total_us(whole_us + units_us(tile, units, depth)) + reduce_us +
                              static_cast<double>(bytes) / partial_bytes;
            if (us < best.microseconds && bytes <= chip_.most_partial_bytes)
                best = {index, left, depth, us};
        };
        for (const int64_t units : {clusters(tile) / 8, clusters(tile) / 2, clusters(tile)})
            consider(units);
        for (int64_t rounds = 1; rounds <= most_rounds_of_slices; ++rounds)
            consider(rounds * resident);
        return best;
    }

private:
    [[nodiscard]] int64_t clusters(const Tile &tile) const {
        return std::max(chip_.processors / tile.cluster, 1);
    }

    // Until the busiest multiprocessor is done.
    [[nodiscard]] double units_us(const Tile &tile, int64_t units, int64_t depth) const {
        const int64_t each = divide_up(units, clusters(tile));
        const double unit_us =
            tile.rows * tile.columns * (is_complex(product_.precision) ? 4 : 1) *
            (static_cast<double>(divide_up(depth, tile.turn) * tile.turn) + tile.overhead) /
            (peak_products * tile.cluster);
        const int64_t last = each % tile.blocks;
        const double last_round =
            last == 0 ? 0
                      : std::max(1.0 / tile.speed_alone, static_cast<double>(last) / tile.speed);
        return unit_us * (static_cast<double>(each - last) / tile.speed + last_round);
    }

    // Neither bound hides the other entirely.
    [[nodiscard]] double total_us(double compute_us) const {
        return launch_us + std::max(compute_us, memory_us_) + std::min(compute_us, memory_us_) / 10;
    }

    const Product &product_;
    const Chip &chip_;
    double memory_us_;
};

// The pipelined kernels copy their factors as they are.
bool may_pipeline(const Product &product, const Chip &chip) {
    return chip.pipelined && product.k() > 0 && product.input_precision == product.precision;
}

template <class Visit>
void for_each_tile(const Product &product, const Chip &chip, const Visit &visit) {
    const std::span<const Tile> tiles = tiles_of(product.precision);
    for (size_t index = 0; index < tiles.size(); ++index)
        if (tiles[index].portable() != may_pipeline(product, chip))
            visit(index, tiles[index]);
}

Launch fastest(const Product &product, const Chip &chip) {
    const Model model(product, chip);
    Cut best{.microseconds = std::numeric_limits<double>::infinity()};
    for_each_tile(product, chip, [&](size_t index, const Tile &) {
        best = std::ranges::min(best, model.best(index), {}, &Cut::microseconds);
    });
    // The thinnest tile is tall, so a product of few rows may do better turned.
    const size_t thinnest = tiles_of(product.precision).size() - 1;
    if (may_pipeline(product, chip) &&
        product.m() <= tiles_of(product.precision)[thinnest].columns) {
        const Product turned = product.transposed();
        if (const Cut cut = Model(turned, chip).best(thinnest);
            cut.microseconds < best.microseconds)
            return {turned, cut};
    }
    return {product, best};
}

// A product that leaves most of the GPU idle, or is deep for its size, is usually sliced, which
// also makes it more accurate. A split owes that accuracy even where slices do not pay for us.
bool owes_short_sums(const Launch &launch, const Chip &chip) {
    constexpr double small_side = 48, middle_side = 136, deep = 2.5; // sides for a multiprocessor
    const Product &product = launch.product;
    if (product.math != Math::split || !may_pipeline(product, chip) || launch.has_short_sums())
        return false;
    const auto k = static_cast<double>(product.k());
    return static_cast<double>(product.m() * product.n() * product.batch()) <=
           std::clamp(deep * k * k, chip.processors * small_side * small_side,
                      chip.processors * middle_side * middle_side);
}

} // namespace

int64_t Launch::slices() const {
    return cut.sliced_tiles > 0 ? divide_up(product.k(), cut.slice_depth) : 0;
}

bool Launch::has_short_sums() const {
    constexpr int64_t many = 12;
    return fanned() || (cut.sliced_tiles == tile_count(product, tile()) && slices() >= many);
}

int64_t Launch::partial_bytes() const {
    return cut.sliced_tiles * slices() * tile().rows * tile().columns *
           element_bytes(product.precision);
}

int64_t tile_count(const Product &product, const Tile &tile) {
    return divide_up(product.m(), tile.rows) * divide_up(product.n(), tile.columns) *
           product.batch();
}

Launch best_of(const Product &product, std::span<const Tile> tiles, const Chip &chip) {
    const Model model(product, chip);
    Cut best{.microseconds = std::numeric_limits<double>::infinity()};
    for (size_t index = 0; index < tiles.size(); ++index)
        best = std::ranges::min(best, model.best(index, tiles[index]), {}, &Cut::microseconds);
    return {product, best, tiles};
}

Launch in_one_launch(const Product &product, const Chip &chip) {
    const Launch launch = fastest(product, chip);
    if (!owes_short_sums(launch, chip))
        return launch;
    return best_of(product, fanned_tiles_of(product.precision), {chip.processors, true, 0});
}

std::vector<Launch> with_edges(const Product &product, const Launch &whole, const Chip &chip) {
    std::vector<Launch> best{whole};
    constexpr double doubt = 1.04; // more launches must win by more than the model errs
    double best_us = best[0].cut.microseconds / doubt;
    if (best_us < 8 * launch_us || whole.fanned())
        return best;

    // A ragged edge may cost less as a product of its own, in smaller tiles.
    const int64_t m = product.m(), n = product.n();
    const auto part = [&](Range rows, Range columns) {
        return product.part(rows, columns, {0, product.k()}, {0, product.batch()});
    };
    const auto consider = [&](size_t index, int64_t rows, int64_t columns) {
        const Product inner = part({0, rows}, {0, columns});
        std::vector<Launch> launches{{inner, Model(inner, chip).best(index)}};
        if (launches[0].cut.microseconds + launch_us >= best_us)
            return;
        if (rows < m)
            launches.push_back(fastest(part({rows, m - rows}, {0, columns}), chip));
        if (columns < n)
            launches.push_back(fastest(part({0, m}, {columns, n - columns}), chip));
        double us = 0;
        for (const Launch &launch : launches)
            us += launch.cut.microseconds;
        if (us < best_us)
            std::tie(best, best_us) = std::pair(std::move(launches), us);
    };
    for_each_tile(product, chip, [&](size_t index, const Tile &tile) {
        const int64_t rows = m < tile.rows ? m : m - m % tile.rows;
        const int64_t columns = n < tile.columns ? n : n - n % tile.columns;
        if (rows < m)
            consider(index, rows, n);
        if (columns < n)
            consider(index, m, columns);
        if (rows < m && columns < n)
            consider(index, rows, columns);
    });
    return best;
}

} // namespace sheaf::cuda::gemm
