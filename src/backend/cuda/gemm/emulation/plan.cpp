#include "backend/cuda/gemm/emulation/plan.hpp"

#include "backend/cuda/gemm/emulation/params.hpp"
#include "backend/cuda/gemm/emulation/tiles.hpp"
#include "support/checked.hpp"

#include <algorithm>
#include <tuple>

namespace sheaf::cuda::gemm::emulation {
namespace {

constexpr int usual_moduli = 16;          // for dense data of one scale
constexpr double margin = 1.05;           // it must gain more than the model's error
constexpr double guard_share = 0.09;      // of the plain time: the loss if the guard refuses
constexpr double pass_share = 0.8;        // of the memory's speed, which the passes reach
constexpr int64_t longest_side = 1 << 16; // keeps the grids and the count of tiles in range

double real(int64_t value) {
    return static_cast<double>(value);
}

// A sweep multiplies all blocks, and adds those along k as residues. The guard's has one plane of
// A and B, and none of C.
class Sweep {
public:
    Sweep(const Product &product, const HardwareInfo &hardware, int planes, bool of_guard)
        : product_(product), hardware_(hardware), planes_(planes), of_guard_(of_guard) {}

    [[nodiscard]] int64_t bytes(const Block &block) const {
        return planes_ * ((block.rows + block.columns) * block.k +
                          (of_guard_ ? 0 : block.rows * block.columns));
    }

    // For the planes that are in use. B stays while the blocks of one column pass, if it has all of
    // k.
    [[nodiscard]] double microseconds(const Block &block, int planes) const {
        const Rates &rates = hardware_.architecture->rates;
        const double m = real(product_.m()), n = real(product_.n()), k = real(product_.k());
        const double down = real(divide_up(product_.m(), block.rows)),
                     across = real(divide_up(product_.n(), block.columns)),
                     deep = real(divide_up(product_.k(), block.k));
        const int element = element_bytes(product_.precision);
        const double of_a = down == 1 && deep == 1 ? 1 : across, of_b = deep == 1 ? 1 : down;
        const double traffic =
            (of_a * m + of_b * n) * k * (element + planes) +
            (of_guard_ ? 0 : m * n * (planes + element * (product_.beta != 0.0 ? 2 : 1)));
        return traffic / (pass_share * rates.memory_bytes) +
               down * across *
                   (rates.pass_us +
                    deep * (2 * rates.pass_us +
                            launch_of(block, planes, hardware_).config.microseconds));
    }

    // It tries ever more even parts of m and n, each with the longest k that fits.
    [[nodiscard]] std::optional<Block> best(int64_t most_bytes, int planes) const {
        std::optional<Block> best;
        double best_us = HUGE_VAL;
        for_each_part(product_.m(), [&](int64_t rows) {
            for_each_part(product_.n(), [&](int64_t columns) {
                const int64_t room =
                    (most_bytes - bytes({rows, columns, 0})) / (planes_ * (rows + columns));
                if (room < patch_k)
                    return true;
                const int64_t parts =
                    divide_up(product_.k(), std::min(room / patch_k * patch_k, longest_k));
                const Block block{rows, columns, round_up(divide_up(product_.k(), parts), patch_k)};
                if (const double us = microseconds(block, planes); us < best_us)
                    std::tie(best, best_us) = std::pair(block, us);
                return room < std::min(product_.k(), longest_k); // else smaller blocks gain nothing
            });
            return !best || best->rows != rows || best->columns < product_.n() ||
                   best->k < product_.k();
        });
        return best;
    }

private:
    template <class Visit>
    static void for_each_part(int64_t length, const Visit &goes_on) {
        for (int64_t parts = divide_up(length, longest_side);; parts += divide_up(parts, 3)) {
            const int64_t side = round_up(divide_up(length, parts), padded_side);
            if (!goes_on(side) || side == padded_side)
                return;
        }
    }

    const Product &product_;
    const HardwareInfo &hardware_;
    int64_t planes_;
    bool of_guard_;
};

int parts_of(const Product &product) {
    return is_complex(product.precision) ? 2 : 1;
}

} // namespace

Block padded(int64_t rows, int64_t columns, int64_t k) {
    return {round_up(rows, padded_side), round_up(columns, padded_side), round_up(k, patch_k)};
}

int pieces_of(int64_t lines, int64_t k) {
    constexpr int64_t enough_blocks = 4096, most_pieces = 256;
    return static_cast<int>(std::min({divide_up(enough_blocks, divide_up(lines, patch_lines)),
                                      divide_up(k, patch_k), most_pieces}));
}

GemmLaunch launch_of(const Block &block, int planes, const HardwareInfo &hardware) {
    const auto matrix = [&](int64_t rows, int64_t columns) {
        return Matrix{nullptr, {rows, word_bytes}, {columns, rows * word_bytes}, {planes, 0}};
    };
    const int64_t k = block.k / word_bytes;
    return best_of({Precision::s, matrix(block.rows, k), matrix(k, block.columns),
                    matrix(block.rows, block.columns), 1, 0, Precision::s, Math::tf32},
                   int8_tiles(hardware.architecture->generation), hardware.without_split_k());
}

std::optional<EmulationPlan> plan_for(const Product &product, int moduli,
                                      const HardwareInfo &hardware, int64_t most_bytes) {
    constexpr int64_t alignment = 1024;
    const int64_t m = product.m(), n = product.n(), k = product.k();
    EmulationPlan plan{};
    plan.most_moduli = moduli;
    plan.least_sums_at = sizeof(Header);
    plan.lines_at =
        round_up(plan.least_sums_at + divide_up(k, patch_k) * int64_t{sizeof(uint32_t)}, alignment);
    plan.planes_at = round_up(plan.lines_at + (m + n) * int64_t{sizeof(Line)}, alignment);
    const int64_t room = most_bytes - plan.planes_at;
    const int64_t for_pieces =
        std::max(m * pieces_of(m, k), n * pieces_of(n, k)) * int64_t{sizeof(Sums)};

    const int usual_planes = std::min(moduli, usual_moduli) * parts_of(product);
    const Sweep guard(product, hardware, 1, true),
        residues(product, hardware, moduli * parts_of(product), false);
    const std::optional<Block> block =
        room < for_pieces ? std::nullopt : residues.best(room, usual_planes);
    if (!block)
        return std::nullopt;
    plan.of_residues = *block;
    plan.of_guard = guard.best(room, 1).value_or(*block);
    plan.bytes =
        plan.planes_at + std::max({for_pieces, guard.bytes(plan.of_guard), residues.bytes(*block)});

    const Rates &rates = hardware.architecture->rates;
    constexpr int fixed_passes = 8; // to clear, measure, choose, and start the plain kernels
    plan.guard_us = guard.microseconds(plan.of_guard, 1) + fixed_passes * rates.pass_us +
                    real(m + n) * real(k) * element_bytes(product.precision) / rates.memory_bytes;
    plan.microseconds = plan.guard_us + residues.microseconds(*block, usual_planes);
    return plan;
}

std::optional<EmulationPlan> faster_plan(const Product &product, double plain_us,
                                         const HardwareInfo &hardware, int64_t most_bytes,
                                         bool forced) {
    if (product.math != Math::emulated || product.k() == 0 ||
        hardware.architecture->generation == Generation::portable)
        return std::nullopt;
    if (forced)
        return plan_for(product, most_moduli, hardware, most_bytes);
    plain_us /= real(product.batch());
    // This spares small products the search.
    if (guard_share * plain_us < 8 * hardware.architecture->rates.pass_us)
        return std::nullopt;
    // The guard may choose any count that is still faster than plain FP64.
    for (int moduli = most_moduli; moduli >= usual_moduli; --moduli) {
        const std::optional<EmulationPlan> plan = plan_for(product, moduli, hardware, most_bytes);
        if (!plan)
            continue;
        if (plan->guard_us > guard_share * plain_us)
            break;
        const double at_most =
            plan->guard_us + (plan->microseconds - plan->guard_us) * moduli / usual_moduli;
        if (margin * plan->microseconds < plain_us && at_most < plain_us)
            return plan;
    }
    return std::nullopt;
}

} // namespace sheaf::cuda::gemm::emulation
