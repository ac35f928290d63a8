#include "backend/cuda/gemm/common/cost_model.hpp"

#include "backend/cuda/gemm/common/make_params.hpp"
#include "backend/cuda/gemm/direct/model.hpp"
#include "support/checked.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace sheaf::cuda::gemm {
namespace {

constexpr int sector_bytes = 32;      // the unit of the cache
constexpr double direct_margin = 1.1; // the model of the direct kernels errs more
constexpr double margin = 1.04;       // extra launches must gain more than the model's error
// The host takes this long to borrow a workspace and to launch two kernels.
constexpr double split_k_host_us = 10;
constexpr int64_t most_split_k_waves = 4; // bounds the size of the partial sums

bool suits_mma(const Product &product) {
    return product.precision == Precision::s &&
           (product.input_precision != Precision::s || product.math == Math::tf32);
}

class CostModel {
public:
    CostModel(const Product &product, const HardwareInfo &hardware)
        : product_(product), hardware_(hardware), rates_(hardware.architecture->rates) {
        // A warp writes short pieces of C. If they split sectors, those must be read too.
        const double split_bytes =
            dense_and_aligned(product.c, element_bytes(product.precision), sector_bytes)
                ? 0
                : 0.5 * static_cast<double>(product.m()) * static_cast<double>(product.n()) *
                      static_cast<double>(product.batch()) * element_bytes(product.precision);
        memory_us_ = memory_us(product, rates_) + split_bytes / rates_.memory_bytes;
    }

    [[nodiscard]] GemmConfig best(size_t index, const Tile &measured) const {
        const Tile tile = on_this_chip(measured);
        const int64_t tiles = tile_count(product_, tile), k = product_.k();
        GemmConfig best{index, 0, 0, total_us(work_tiles_us(tile, tiles, k))};

        const int64_t resident = clusters(tile) * tile.blocks, left = tiles % resident;
        const int64_t stages = divide_up(k, tile.k);
        if (left == 0 || best.microseconds < split_k_host_us)
            return best;
        const double whole_us = work_tiles_us(tile, tiles - left, k);
        const auto consider = [&](int64_t work_tiles) {
            if (std::min(work_tiles / left, stages) < 2)
                return;
            const int64_t split_k_size = divide_up(stages, work_tiles / left) * tile.k;
            work_tiles = left * divide_up(k, split_k_size);
            const int64_t bytes =
                work_tiles * tile.rows * tile.columns * element_bytes(product_.precision);
            const double split_us = margin * work_tiles_us(tile, work_tiles, split_k_size);
            const double us = std::max(total_us(whole_us + split_us) + rates_.reduce_us +
                                           static_cast<double>(bytes) / rates_.partial_bytes,
                                       split_k_host_us);
            if (us < best.microseconds && bytes <= hardware_.most_partial_bytes)
                best = {index, left, split_k_size, us};
        };
        for (const int64_t work_tiles : {clusters(tile) / 8, clusters(tile) / 2, clusters(tile)})
            consider(work_tiles);
        for (int64_t waves = 1; waves <= most_split_k_waves; ++waves)
            consider(waves * resident);
        return best;
    }

private:
    [[nodiscard]] double extra_cycles(Family family) const {
        if (real_bytes(product_.precision) == sizeof(double))
            return rates_.extra_cycles(family == Family::portable ? &Throughput::fp64
                                                                  : &Throughput::fp64_mma);
        if (family == Family::portable || family == Family::pipelined)
            return rates_.extra_cycles(&Throughput::fp32);
        const int in_fp16 = real_bytes(product_.input_precision) == 2 ? 1
                            : product_.math == Math::tf32             ? 2
                                                                      : 3;
        return in_fp16 * rates_.extra_cycles(&Throughput::fp16_mma);
    }

    // The slower the arithmetic, the less a tile's other costs count, and the more its padding.
    [[nodiscard]] Tile on_this_chip(Tile tile) const {
        const auto extra = static_cast<float>(extra_cycles(tile.family) * hopper_throughput.fp32);
        const auto kept = [&](float speed) { return 1 / std::hypot(1.0F, extra * speed); };
        tile.overhead *= kept(tile.speed);
        tile.slow_copies *= kept(tile.speed);
        tile.solo_speed *= kept(tile.solo_speed);
        tile.speed *= kept(tile.speed);
        return tile;
    }

    // For the FMA kernels, K-major floats are transposed on their way to shared memory.
    [[nodiscard]] bool is_slow_to_copy(const Matrix &operand) const {
        return (operand.row_major() && real_bytes(product_.precision) == sizeof(float) &&
                !suits_mma(product_)) ||
               !in_vectors(operand.row_major() ? operand.transposed() : operand,
                           product_.input_precision);
    }

    [[nodiscard]] int64_t clusters(const Tile &tile) const {
        return std::max(hardware_.sm_count / tile.cluster, 1);
    }

    // Until the busiest multiprocessor is done.
    [[nodiscard]] double work_tiles_us(const Tile &tile, int64_t work_tiles, int64_t k) const {
        const int64_t each = divide_up(work_tiles, clusters(tile));
        const double slow_share =
            static_cast<double>((slow_a_ ? tile.rows : 0) + (slow_b_ ? tile.columns : 0)) /
            (tile.rows + tile.columns);
        const double work_tile_us =
            tile.rows * tile.columns * (is_complex(product_.precision) ? 4 : 1) *
            (static_cast<double>(divide_up(k, tile.unroll_k) * tile.unroll_k) *
                 (1 + tile.slow_copies * slow_share) +
             tile.overhead * overhead_factor_) /
            (rates_.fmas() * tile.cluster);
        const int64_t last = each % tile.blocks;
        double last_wave = 0;
        if (last > 0) {
            // Between the time of one block alone and that of all.
            const double solo = 1.0 / tile.solo_speed,
                         all = static_cast<double>(tile.blocks) / tile.speed;
            last_wave = std::max(
                solo * std::pow(all / solo, static_cast<double>(last - 1) / (tile.blocks - 1)),
                static_cast<double>(last) / tile.speed);
        }
        return work_tile_us * (static_cast<double>(each - last) / tile.speed + last_wave);
    }

    // Compute and memory traffic overlap, but not perfectly.
    [[nodiscard]] double total_us(double compute_us) const {
        return rates_.launch_us + std::max(compute_us, memory_us_) +
               0.25 * std::min(compute_us, memory_us_);
    }

    const Product &product_;
    const HardwareInfo &hardware_;
    const Rates &rates_;
    double memory_us_;
    // The epilogue takes longer if it reads C, writes it against its order, or by single elements.
    double overhead_factor_ = 1 + (product_.beta != 0.0 ? 0.65 : 0) +
                              (product_.c.row_major() && product_.m() > 1   ? 2
                               : in_vectors(product_.c, product_.precision) ? 0
                                                                            : 0.5);
    bool slow_a_ = is_slow_to_copy(product_.a), slow_b_ = is_slow_to_copy(product_.b.transposed());
};

// The pipelined kernels need a k of at least 1.
std::span<const Tile> candidates(const Product &product, const HardwareInfo &hardware) {
    const Architecture &architecture = *hardware.architecture;
    const std::span<const Tile> tiles = architecture.tiles(
        suits_mma(product) ? Family::mma : Family::pipelined, product.input_precision);
    return !tiles.empty() && product.k() > 0
               ? tiles
               : architecture.tiles(Family::portable, product.precision);
}

GemmLaunch fastest(const Product &product, const HardwareInfo &hardware) {
    const std::span<const Tile> tiles = candidates(product, hardware);
    GemmLaunch best = best_of(product, tiles, hardware);
    // The thin tiles are tall, so a product of few rows may run faster transposed.
    for (size_t index = 0; index < tiles.size(); ++index)
        if (const Tile &tile = tiles[index];
            tile.rows > 2 * tile.columns && product.m() <= tile.columns) {
            const Product transposed = product.transposed();
            const GemmConfig config = CostModel(transposed, hardware).best(index, tile);
            if (config.microseconds < best.config.microseconds)
                best = {transposed, config, tiles};
        }
    return best;
}

// All that the choice of a launch depends on.
struct ProductShape {
    ProductShape() = default;
    ProductShape(const Product &product, const HardwareInfo &on)
        : matrices{product.a, product.b, product.c}, precision(product.precision),
          input_precision(product.input_precision), mma(suits_mma(product)),
          reads_c(product.beta != 0.0), hardware(on) {
        for (Matrix &matrix : matrices)
            matrix.data = reinterpret_cast<std::byte *>(reinterpret_cast<uintptr_t>(matrix.data) %
                                                        sector_bytes);
    }
    bool operator==(const ProductShape &) const = default;

    std::array<Matrix, 3> matrices{};
    Precision precision{}, input_precision{};
    bool mma = false, reads_c = false;
    HardwareInfo hardware{};
};

} // namespace

int64_t GemmLaunch::splits() const {
    return config.split_k_tiles > 0 ? divide_up(product.k(), config.split_k_size) : 0;
}

Tile GemmLaunch::tile() const {
    const Tile &listed = tiles[config.tile];
    return is_arranged(listed.family) ? tile_of_block(listed, config.threads, product.m()) : listed;
}

int64_t GemmLaunch::partial_bytes() const {
    return config.split_k_tiles * splits() * tile().rows * tile().columns *
           element_bytes(product.precision);
}

double memory_us(const Product &product, const Rates &rates) {
    const auto m = static_cast<double>(product.m()), n = static_cast<double>(product.n());
    return ((m + n) * static_cast<double>(product.k()) * element_bytes(product.input_precision) +
            m * n * element_bytes(product.precision) * (product.beta != 0.0 ? 2 : 1)) *
           static_cast<double>(product.batch()) / rates.memory_bytes;
}

int64_t tile_count(const Product &product, const Tile &tile) {
    return divide_up(product.m(), tile.rows) * divide_up(product.n(), tile.columns) *
           divide_up(product.batch(), tile.matrices);
}

GemmLaunch best_of(const Product &product, std::span<const Tile> tiles,
                   const HardwareInfo &hardware) {
    const CostModel model(product, hardware);
    GemmConfig best{.microseconds = std::numeric_limits<double>::infinity()};
    for (size_t index = 0; index < tiles.size(); ++index)
        best =
            std::ranges::min(best, model.best(index, tiles[index]), {}, &GemmConfig::microseconds);
    return {product, best, tiles};
}

GemmLaunch in_one_launch(const Product &product, const HardwareInfo &hardware) {
    // The search takes as long as a few launches, and programs repeat their shapes.
    struct Known {
        ProductShape shape;
        GemmConfig config;
        std::span<const Tile> tiles;
        bool transposed;
    };
    thread_local std::array<Known, 16> recent{};
    thread_local size_t misses = 0;
    const ProductShape shape(product, hardware);
    Known *known = std::ranges::find(recent, shape, &Known::shape);
    if (known == recent.end()) {
        known = &recent[misses++ % recent.size()];
        const GemmLaunch tiled = fastest(product, hardware);
        const GemmLaunch best =
            best_direct(product, hardware, tiled.config.microseconds / direct_margin)
                .value_or(tiled);
        *known = {shape, best.config, best.tiles, best.product.c != product.c};
    }
    return {known->transposed ? product.transposed() : product, known->config, known->tiles};
}

std::vector<GemmLaunch> with_edges(const Product &product, const GemmLaunch &whole,
                                   const HardwareInfo &hardware) {
    std::vector<GemmLaunch> best{whole};
    double best_us = best[0].config.microseconds / margin;
    const double launch_us = hardware.architecture->rates.launch_us;
    if (best_us < 8 * launch_us || is_arranged(whole.tile().family))
        return best;

    // A ragged edge may cost less as a product of its own, in smaller tiles.
    const std::span<const Tile> tiles = candidates(product, hardware);
    const int64_t m = product.m(), n = product.n();
    const auto part = [&](Range rows, Range columns) {
        return product.part(rows, columns, {0, product.k()}, {0, product.batch()});
    };
    const auto consider = [&](size_t index, int64_t rows, int64_t columns) {
        const Product inner = part({0, rows}, {0, columns});
        std::vector<GemmLaunch> launches{
            {inner, CostModel(inner, hardware).best(index, tiles[index]), tiles}};
        if (launches[0].config.microseconds + launch_us >= best_us)
            return;
        if (rows < m)
            launches.push_back(fastest(part({rows, m - rows}, {0, columns}), hardware));
        if (columns < n)
            launches.push_back(fastest(part({0, m}, {columns, n - columns}), hardware));
        double us = 0;
        for (const GemmLaunch &launch : launches)
            us += launch.config.microseconds;
        if (us < best_us)
            std::tie(best, best_us) = std::pair(std::move(launches), us);
    };
    for (size_t index = 0; index < tiles.size(); ++index) {
        const Tile &tile = tiles[index];
        const int64_t rows = m < tile.rows ? m : m - m % tile.rows;
        const int64_t columns = n < tile.columns ? n : n - n % tile.columns;
        if (rows < m)
            consider(index, rows, n);
        if (columns < n)
            consider(index, m, columns);
        if (rows < m && columns < n)
            consider(index, rows, columns);
    }
    return best;
}

} // namespace sheaf::cuda::gemm
