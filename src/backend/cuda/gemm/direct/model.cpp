// The coefficients are in nanoseconds. They are a least-squares fit to the times of some 40,000
// arrangements of 1,400 random products on an H200, and half of those times lie within 9% of it.
// For another chip they are scaled by its clock, and its slower arithmetic is a further limit.
#include "backend/cuda/gemm/direct/model.hpp"

#include "support/checked.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace sheaf::cuda::gemm {
namespace {

constexpr int64_t cache_line = 128, cache_sector = 32;

bool in_whole_elements(const Matrix &matrix, Precision precision) {
    const auto steps = [&](const Extent &extent) {
        return extent.count <= 1 || extent.stride % element_bytes(precision) == 0;
    };
    return reinterpret_cast<intptr_t>(matrix.data) % element_bytes(precision) == 0 &&
           steps(matrix.rows) && steps(matrix.columns) && steps(matrix.batch);
}

// Whether the matrices follow each other without a gap, or are all the same one.
bool is_dense(const Matrix &matrix, Precision precision) {
    const Matrix runs = matrix.row_major() ? matrix.transposed() : matrix;
    int64_t bytes = element_bytes(precision);
    for (const Extent &extent : {runs.rows, runs.columns}) {
        if (extent.count > 1 && extent.stride != bytes)
            return false;
        bytes *= extent.count;
    }
    return matrix.batch.stride == bytes || matrix.batch.stride == 0;
}

double real(int64_t value) {
    return static_cast<double>(value);
}

// Limits that overlap, but not perfectly.
template <class... Times>
double together(Times... times) {
    return std::sqrt(((times * times) + ...));
}

// About how many units of the cache hold so many rows and columns of a matrix.
double units_touched(const Matrix &matrix, double rows, double columns, double unit) {
    std::pair inner(rows, real(std::abs(matrix.rows.stride))),
        outer(columns, real(std::abs(matrix.columns.stride)));
    if (inner.second > outer.second)
        std::swap(inner, outer);
    return std::min(outer.first * (1 + (inner.first - 1) * std::min(inner.second, unit) / unit),
                    1 + ((inner.first - 1) * inner.second + (outer.first - 1) * outer.second) /
                            unit);
}

// How far the threads of one warp reach along each axis.
struct WarpShape {
    explicit WarpShape(const DirectThreads &threads) {
        double left = 32;
        const auto take = [&](int count) {
            const double lanes = std::min<double>(left, count);
            left /= lanes;
            return lanes;
        };
        k = threads.k_first ? take(threads.k) : 1;
        m = take(threads.m);
        n = take(threads.n);
        k = threads.k_first ? k : take(threads.k);
        matrices = take(threads.matrices);
    }

    double m, n, k, matrices;
};

class Arranger {
public:
    Arranger(const Product &product, const HardwareInfo &hardware, double most_us)
        : product_(product), hardware_(hardware), b_(product.b.transposed()),
          memory_ns_(1000 * memory_us(product, hardware.architecture->rates)),
          cycle_ratio_(hopper_megahertz / hardware.architecture->rates.megahertz),
          extra_ns_(hardware.architecture->rates.extra_cycles(
                        real_bytes(product.precision) == sizeof(double) ? &Throughput::fp64
                                                                        : &Throughput::fp32) *
                    32 * (is_complex(product.precision) ? 4 : 1) * 1000 / hopper_megahertz) {
        best_.microseconds = most_us;
    }

    void try_direct(size_t index, const Tile &own) {
        const int64_t down = divide_up(product_.m(), own.rows),
                      across = divide_up(product_.n(), own.columns);
        // No arrangement is faster than its instructions.
        const double least_ns = real(down) * real(across) * real(product_.batch()) *
                                real(product_.k()) / 32 * step_ns(own) * cycle_ratio_ /
                                hardware_.sm_count;
        if (2 * product_.m() <= own.rows || 2 * product_.n() <= own.columns ||
            least_ns > 1000 * best_.microseconds)
            return;
        const int most = most_direct_threads(own);
        if (product_.batch() > 1 && down * across <= most)
            for (int k = 1; k * down * across <= most && (k == 1 || 2 * k <= product_.k());
                 k *= 4) {
                const int64_t matrices =
                    std::clamp<int64_t>(usual_threads / (k * down * across), 1, product_.batch());
                consider(index, own,
                         {static_cast<int>(down), static_cast<int>(across), k,
                          static_cast<int>(matrices)});
            }
        for_each_side(down, {1, 4, 8, 16, 32, 128}, [&](int m) {
            for_each_side(across, {1, 4, 16, down < 4 ? 128 : 16}, [&](int n) {
                int last = 0;
                for (const int threads :
                     {usual_threads / 2, usual_threads, 2 * usual_threads, 4 * usual_threads}) {
                    // Each thread should have two terms.
                    const auto k =
                        static_cast<int>(std::bit_floor(static_cast<uint64_t>(std::clamp<int64_t>(
                            threads / (m * n), 1, std::max<int64_t>(product_.k() - 1, 1)))));
                    if (k != std::exchange(last, k) && m * n * k <= most)
                        consider(index, own, {m, n, k});
                }
            });
        });
    }

    void try_batched(size_t index, const Tile &own) {
        const int64_t m = product_.m(), n = product_.n(), k = product_.k();
        const int64_t down = divide_up(m, own.rows), across = divide_up(n, own.columns);
        const int64_t bytes = (m * k + k * n) * element_bytes(product_.input_precision) +
                              m * n * element_bytes(product_.precision);
        for (const int64_t room : {6000, 12000, 24000, 48000}) { // any GPU allows 48 KiB
            const int64_t matrices = std::min(
                {room / bytes, most_direct_threads(own) / (down * across), product_.batch()});
            if (matrices == 0)
                continue;
            const DirectThreads threads{static_cast<int>(down), static_cast<int>(across), 1,
                                        static_cast<int>(matrices)};
            keep_if_faster(
                {index, 0, 0, batched_ns(own, threads, matrices * bytes) / 1000, threads},
                Family::batched);
        }
    }

    [[nodiscard]] std::optional<GemmLaunch> best() const {
        if (!family_)
            return std::nullopt;
        return GemmLaunch{product_, best_,
                          hardware_.architecture->tiles(*family_, product_.precision)};
    }

private:
    static constexpr int usual_threads = 128;

    // A short side is cut into equal parts.
    template <class Visit>
    static void for_each_side(int64_t all, std::initializer_list<int> choices, const Visit &visit) {
        int last = 0;
        for (int side : choices) {
            if (all <= 64 || side > all)
                side = static_cast<int>(divide_up(all, divide_up(all, side)));
            if (side != std::exchange(last, side))
                visit(side);
        }
    }

    void keep_if_faster(const GemmConfig &config, Family family) {
        if (config.microseconds < best_.microseconds) {
            best_ = config;
            family_ = family;
        }
    }

    void consider(size_t index, const Tile &own, DirectThreads threads) {
        threads.k_first =
            threads.k > 1 &&
            (threads.m * own.columns >= threads.n * own.rows ? product_.a : b_).row_major();
        const Tile tile = tile_of_block(own, threads, product_.m());
        const int64_t tiles = tile_count(product_, tile), k = product_.k();
        if (tiles > INT32_MAX)
            return;
        keep_if_faster({index, 0, 0, direct_ns(own, threads, tiles, k) / 1000, threads},
                       Family::direct);

        const int64_t rounds = divide_up(k, tile.k),
                      splits = std::min(8 * int64_t{hardware_.sm_count} / tiles, rounds / 2);
        if (splits < 2 || threads.matrices > 1 || tile.rows % 4 != 0 ||
            threads.in_whole_warps() < 2 * usual_threads ||
            tiles * splits * tile.rows * tile.columns * element_bytes(product_.precision) >
                hardware_.most_partial_bytes)
            return;
        const int64_t size = divide_up(rounds, splits) * tile.k, parts = divide_up(k, size);
        keep_if_faster(
            {index, tiles, size,
             (direct_ns(own, threads, tiles * parts, size) + 2460 + 6.5 * real(parts)) / 1000,
             threads},
            Family::direct);
    }

    // The arithmetic of one value of k, counted in FP32 multiply-adds.
    [[nodiscard]] double multiply_adds(const Tile &own) const {
        return own.rows * own.columns * (is_complex(product_.precision) ? 4 : 1) *
               real_bytes(product_.precision) / 4.0;
    }

    // The instructions of a warp of the direct kernel, for one value of k.
    [[nodiscard]] double step_ns(const Tile &own) const {
        return 1.0 * (own.rows + own.columns) + 0.221 * multiply_adds(own);
    }

    [[nodiscard]] double direct_ns(const Tile &own, const DirectThreads &threads, int64_t blocks,
                                   int64_t k) const {
        const WarpShape warp(threads);
        const int warps = threads.in_whole_warps() / 32, sums = own.rows * own.columns;
        const bool shares_k = threads.k > 1, reads_c = product_.beta != 0.0;
        const int64_t own_k = divide_up(k, threads.k), each = divide_up(blocks, hardware_.sm_count);
        const double rounds = real(divide_up(own_k, own.unroll_k)),
                     steps = own_k > 1 ? own.unroll_k : 1;
        const double rows = real(std::min<int64_t>(product_.m(), int64_t{threads.m} * own.rows)),
                     columns =
                         real(std::min<int64_t>(product_.n(), int64_t{threads.n} * own.columns));

        const double lines =
            warp.matrices * (own.rows * units_touched(product_.a, warp.m, warp.k, cache_line) +
                             own.columns * units_touched(b_, warp.n, warp.k, cache_line));
        const double instructions =
            20.6 + rounds * steps * step_ns(own) + 1.51 * sums + (shares_k ? 37 + 0.877 * sums : 0);
        const double first_cache =
            0.272 * rounds * steps * lines +
            (shares_k ? 0
                      : 0.209 * sums * warp.matrices *
                            units_touched(product_.c, warp.m, warp.n, cache_sector));
        const double second_cache =
            threads.matrices *
            (0.429 * (units_touched(product_.a, rows, real(k), cache_sector) +
                      units_touched(b_, columns, real(k), cache_sector)) +
             0.771 * (reads_c ? 2 : 1) * units_touched(product_.c, rows, columns, cache_sector));
        const double busy =
            real(each) * together(warps * instructions, warps * first_cache, second_cache, 134.0,
                                  warps * (rounds * steps + 1) * sums * extra_ns_);

        const int resident = most_direct_threads(own) * own.blocks / threads.in_whole_warps();
        const double latency =
            rounds * (133 + steps * (4.12 * (own.rows + own.columns) + 1.77 * multiply_adds(own) +
                                     0.906 * lines)) +
            (shares_k ? 450 + 38.1 * sums : 0) + (reads_c ? 216 : 0);
        return 1300 + together(cycle_ratio_ * busy,
                               cycle_ratio_ * real(divide_up(each, resident)) * latency,
                               cached_memory_ns());
    }

    // Operands of a few tens of megabytes may well be in the cache.
    [[nodiscard]] double cached_memory_ns() const {
        return memory_ns_ < 7000 ? 0.54 * memory_ns_ : memory_ns_;
    }

    [[nodiscard]] double batched_ns(const Tile &own, const DirectThreads &threads,
                                    int64_t bytes) const {
        const WarpShape warp(threads);
        const int warps = threads.in_whole_warps() / 32, sums = own.rows * own.columns,
                  element = element_bytes(product_.precision);
        const int64_t each =
            divide_up(divide_up(product_.batch(), threads.matrices), hardware_.sm_count);
        // The turns that a load from shared memory takes, since its lanes meet in the banks.
        const auto turns = [&](const Matrix &operand, double lanes) {
            const int64_t period =
                warp.matrices > 1 ? std::gcd(cache_line, operand.batch.stride) : cache_line;
            const int64_t spacing = std::gcd(period, operand.rows.stride);
            // Wide loads that conflict are served in several phases, and each has the conflict.
            const double bytes_of_matrix =
                lanes > 1 && spacing > element
                    ? lanes * real(spacing) * element / 4
                    : std::max(lanes * element, warp.matrices > 1 ? real(period) : 0);
            return std::max(1.0, warp.matrices * bytes_of_matrix / cache_line);
        };
        const double k = real(product_.k()), loads = own.rows + own.columns;
        const double instructions =
            16.2 + k * (0.215 * loads + 0.209 * multiply_adds(own)) + 2.77 * sums;
        const double banks =
            0.69 * k * (own.rows * turns(product_.a, warp.m) + own.columns * turns(b_, warp.n));

        const int64_t shared_bytes = hardware_.architecture->shared_bytes;
        const int most_warps = sums <= 4 ? 64 : element == 4 ? 36 : 8 * own.blocks;
        const auto resident =
            std::min<int64_t>({32, most_warps / warps, shared_bytes / (bytes + 1024)});
        const double latency =
            245 + k * (2.05 * loads + 1.22 * multiply_adds(own)) + 0.059 * real(bytes) / warps;
        const double busy =
            real(each) * warps * together(instructions, banks, (k + 1) * sums * extra_ns_);
        return 2110 + together(cycle_ratio_ * busy,
                               cycle_ratio_ * real(divide_up(each, resident)) * latency,
                               memory_ns_);
    }

    const Product &product_;
    const HardwareInfo &hardware_;
    Matrix b_; // transposed
    double memory_ns_, cycle_ratio_;
    double extra_ns_; // for a warp's multiply-add
    GemmConfig best_;
    std::optional<Family> family_;
};

} // namespace

// It steps along k in 32 bits.
bool suits_direct_kernel(const Product &product) {
    return in_whole_elements(product.a, product.input_precision) &&
           in_whole_elements(product.b, product.input_precision) &&
           in_whole_elements(product.c, product.precision) &&
           (product.k() <= 1 ||
            std::max(product.a.columns.spacing(), product.b.rows.spacing()) <= INT32_MAX);
}

bool suits_batched_kernel(const Product &product) {
    constexpr int64_t longest_side = 4096;
    return product.batch() > 1 && product.k() > 0 &&
           std::max({product.m(), product.n(), product.k()}) <= longest_side &&
           suits_direct_kernel(product) && is_dense(product.a, product.input_precision) &&
           is_dense(product.b, product.input_precision) && is_dense(product.c, product.precision) &&
           product.c.batch.stride != 0;
}

std::optional<GemmLaunch> best_direct(const Product &product, const HardwareInfo &hardware,
                                      double most_us) {
    if (!suits_direct_kernel(product))
        return std::nullopt;
    Arranger arranger(product, hardware, most_us);
    const auto tiles = [&](Family family) {
        return hardware.architecture->tiles(family, product.precision);
    };
    if (suits_batched_kernel(product))
        for (size_t index = 0; index < tiles(Family::batched).size(); ++index)
            arranger.try_batched(index, tiles(Family::batched)[index]);
    // The largest tile first, whose time rules out the most.
    for (size_t index = tiles(Family::direct).size(); index-- > 0;)
        arranger.try_direct(index, tiles(Family::direct)[index]);
    return arranger.best();
}

} // namespace sheaf::cuda::gemm
