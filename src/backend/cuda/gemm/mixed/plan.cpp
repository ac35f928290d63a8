#include "backend/cuda/gemm/mixed/plan.hpp"

#include "backend/cuda/gemm/common/fallback.hpp"
#include "backend/cuda/gemm/sm80/converted.hpp"
#include "backend/cuda/gemm/sm90/wgmma/tiles.hpp"
#include "backend/cuda/runtime/context.hpp"
#include "support/checked.hpp"

#include <algorithm>
#include <utility>

namespace sheaf::cuda::gemm::mixed {
namespace {

// TMA coordinates have 32 bits, and count the reals of complex numbers.
constexpr int64_t longest_block = int64_t{1} << 28;
// Each block reads and writes its part of C, which pays only if its k is long.
constexpr int64_t ample_k = 2048;

// Beyond that of other kernels: wgmma's fetches its tensor maps, and overlaps no earlier launch.
constexpr double start_us = 1;
// The host takes this long to launch a split's passes and its fallback.
constexpr double split_host_us = 46;

constexpr int64_t part_alignment = 256;

// Whether TMA can load these columns in place. Then cp.async can too.
bool suits_tma(const Matrix &runs, int element) {
    const auto steps = [](const Extent &extent, int64_t least) {
        constexpr int64_t alignment = 16, limit = int64_t{1} << 40;
        return extent.count == 1 ||
               (extent.stride >= least && extent.stride < limit && extent.stride % alignment == 0);
    };
    return reinterpret_cast<uintptr_t>(runs.data) % 16 == 0 &&
           (runs.rows.count == 1 || runs.rows.stride == element) &&
           steps(runs.columns, runs.rows.count * element) && steps(runs.batch, 0);
}

// Only the 16-bit instructions accept an MN-major operand, and only TMA rounds as it loads.
OperandPlan operand_plan_of(const Matrix &operand, Format format, Precision input, bool has_tma) {
    if (format == Format::split || is_complex(input) || (format == Format::tf32 && !has_tma))
        return {OperandPlan::Copy::converted, true};
    const bool k_major = format == Format::tf32 || operand.row_major();
    return {suits_tma(k_major ? operand.transposed() : operand, element_bytes(input))
                ? OperandPlan::Copy::none
                : OperandPlan::Copy::repacked,
            k_major};
}

int64_t distinct_matrices(const Matrix &operand) {
    return operand.batch.stride == 0 ? 1 : operand.batch.count;
}

class MixedPlanner {
public:
    MixedPlanner(const Product &product, Format format, bool has_tma)
        : product_(product),
          plan_{format,
                operand_plan_of(product.a, format, product.input_precision, has_tma),
                operand_plan_of(product.b.transposed(), format, product.input_precision, has_tma),
                std::min(product.m(), longest_block),
                std::min(product.n(), longest_block),
                std::min(product.k(), longest_block),
                std::min(product.batch(), longest_block)} {}

    bool fit_copies(int64_t most_bytes) {
        // One matrix first, since the size of a batch of broadcast operands can overflow 64 bits.
        const auto fits = [&](int64_t matrices) {
            return lay_out(1) <= most_bytes && lay_out(matrices) <= most_bytes;
        };
        while (!fits(1))
            if (!halve_a_side())
                return false;
        plan_.matrices = std::min(plan_.matrices, most_bytes + 1);
        while (!fits(plan_.matrices))
            plan_.matrices = divide_up(plan_.matrices, 2);
        return true;
    }

    // A split also clears, measures, and launches the plain kernels.
    [[nodiscard]] double copies_us(const Rates &rates) const {
        const bool split = plan_.format == Format::split;
        const int passes = split ? 4
                                 : int{plan_.a.copy != OperandPlan::Copy::none} +
                                       int{plan_.b.copy != OperandPlan::Copy::none};
        return blocks() * (passes * rates.pass_us + static_cast<double>(plan_.partials_at) *
                                                        (split ? 3 : 2) / rates.memory_bytes);
    }

    std::optional<MixedPlan> finish(const HardwareInfo &hardware, double most_us) {
        const Product block = first_block(plan_.matrices);
        const GemmLaunch launch = best_of(
            block, tiles_of(*hardware.architecture, plan_.format, block.precision), hardware);
        plan_.microseconds = copies_us(hardware.architecture->rates) +
                             blocks() * (launch.config.microseconds + start_us);
        if (plan_.format == Format::split)
            plan_.microseconds = std::max(plan_.microseconds, split_host_us);
        if (plan_.microseconds > most_us)
            return std::nullopt;
        int64_t partial_bytes = launch.partial_bytes();
        if (plan_.format == Format::split)
            for (const GemmLaunch &plain :
                 with_edges(block, in_one_launch(block, hardware), hardware))
                partial_bytes = std::max(partial_bytes, plain.partial_bytes());
        plan_.bytes = plan_.partials_at + partial_bytes;
        return plan_;
    }

private:
    [[nodiscard]] double blocks() const {
        const auto parts = [](int64_t all, int64_t each) {
            return static_cast<double>(divide_up(all, each));
        };
        return parts(product_.m(), plan_.rows) * parts(product_.n(), plan_.columns) *
               parts(product_.k(), plan_.k) * parts(product_.batch(), plan_.matrices);
    }

    [[nodiscard]] Product first_block(int64_t matrices) const {
        return product_.part({0, plan_.rows}, {0, plan_.columns}, {0, plan_.k}, {0, matrices});
    }

    // Returns the bytes before the partial sums.
    int64_t lay_out(int64_t matrices) {
        const Product block = first_block(matrices);
        const bool split = plan_.format == Format::split;
        int64_t end = split ? part_alignment : 0;
        const auto take = [&](int64_t bytes) {
            return std::exchange(end, end + round_up(bytes, part_alignment));
        };
        const std::array operands{std::pair(&plan_.a, block.a),
                                  std::pair(&plan_.b, block.b.transposed())};
        for (const auto &[operand_plan, operand] : operands)
            for (int64_t *place : {&operand_plan->maxima_at, &operand_plan->zeros_at})
                *place = take(split ? padded_mn(operand) * distinct_matrices(operand) *
                                          int64_t{sizeof(uint32_t)}
                                    : 0);
        for (const auto &[operand_plan, operand] : operands) {
            const Extent copies = copy_of(operand, operand_plan == &plan_.a, *operand_plan,
                                          block.input_precision, nullptr)
                                      .batch;
            operand_plan->copy_at = take(
                operand_plan->copy == OperandPlan::Copy::none ? 0 : copies.count * copies.stride);
        }
        return plan_.partials_at = end;
    }

    // Parts begin at multiples of the tiles' sides, so they are aligned as the whole is.
    bool halve_a_side() {
        const auto halved = [](int64_t &side, int64_t grain) {
            return side > grain && (side = round_up(divide_up(side, 2), grain)) > 0;
        };
        const int64_t rows = plan_.a.copy == OperandPlan::Copy::none ? 0 : plan_.rows;
        const int64_t columns = plan_.b.copy == OperandPlan::Copy::none ? 0 : plan_.columns;
        return (plan_.k > ample_k && halved(plan_.k, least_split_mode_k)) ||
               halved(rows >= columns ? plan_.rows : plan_.columns, longest_side) ||
               halved(plan_.k, least_split_mode_k);
    }

    const Product &product_;
    MixedPlan plan_;
};

} // namespace

std::optional<Format> format_for(const Product &product) {
    if (product.k() == 0 || real_bytes(product.precision) != sizeof(float))
        return std::nullopt;
    if (product.input_precision != product.precision)
        return product.input_precision == Precision::h ? Format::float16 : Format::bfloat16;
    if (product.math == Math::tf32)
        return Format::tf32;
    if (product.math == Math::split && product.k() >= least_split_mode_k)
        return Format::split;
    return std::nullopt;
}

std::span<const Tile> tiles_of(const Architecture &architecture, Format format,
                               Precision precision) {
    return architecture.generation == Generation::sm90 ? wgmma::tiles_of(format, precision)
                                                       : sm80::tiles_of(format, precision);
}

std::optional<MixedPlan> plan_for(const Product &product, Format format, HardwareInfo hardware,
                                  int64_t most_bytes, double most_us) {
    most_bytes = std::min(most_bytes, kept_workspace_bytes);
    hardware.most_partial_bytes = most_bytes / 12;
    MixedPlanner planner(product, format, hardware.architecture->generation == Generation::sm90);
    if (!planner.fit_copies(most_bytes - hardware.most_partial_bytes) ||
        planner.copies_us(hardware.architecture->rates) > most_us)
        return std::nullopt;
    return planner.finish(hardware, most_us);
}

std::optional<MixedPlan> faster_plan(const Product &product, double plain_us,
                                     const HardwareInfo &hardware, int64_t most_bytes) {
    const std::optional<Format> format = format_for(product);
    if (!format || hardware.architecture->generation == Generation::portable)
        return std::nullopt;
    // Floats use a plan only if it gains more than the model's error.
    const double margin = product.input_precision == product.precision ? 1.05 : 1;
    return plan_for(product, *format, hardware, most_bytes, plain_us / margin);
}

Matrix copy_of(const Matrix &operand, bool is_a, const OperandPlan &operand_plan, Precision input,
               std::byte *data) {
    const int64_t real = real_bytes(input), parts = is_complex(input) ? 2 : 1;
    const int64_t count = operand.rows.count * (is_a ? parts : 1);
    const int64_t k = operand.columns.count * parts;
    const int64_t pitch = round_up((operand_plan.k_major ? k : count) * real, swizzle_bytes);
    // A converted row is read up to its pitch, since a split group has its low parts last.
    const int64_t kept_k = operand_plan.copy == OperandPlan::Copy::converted ? pitch / real : k;
    return {data,
            {count, operand_plan.k_major ? pitch : real},
            {kept_k, operand_plan.k_major ? real : pitch},
            {distinct_matrices(operand), pitch * (operand_plan.k_major ? count : k)}};
}

int64_t padded_mn(const Matrix &operand) {
    return round_up(operand.rows.count, longest_side);
}

} // namespace sheaf::cuda::gemm::mixed
