#include "internal/gemm_emulation_model.hpp"

#include "backend/cuda/gemm/emulation/guard.hpp"
#include "backend/cuda/gemm/emulation/reconstruction.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numbers>

namespace sheaf::test {
namespace {

namespace emulation = cuda::gemm::emulation;

template <int parts>
class EmulationModel {
public:
    explicit EmulationModel(const DoubleOperands &operands) : operands_(operands), k_(operands.k) {}

    Emulated run() {
        const int count = guard();
        if (count == 0)
            return {};
        emulation::Reconstruction table{};
        for (int index = 0; index < count; ++index)
            add_weights(table, moduli_, count, index);
        radius_ = moduli_.radii[count - emulation::fewest_moduli];
        std::vector<Planes> planes;
        for (int64_t line = 0; line < 2 * side; ++line)
            planes.push_back(planes_of(line, count));
        Emulated result{count, {}};
        for (size_t column = side; column < 2 * side; ++column)
            for (size_t row = 0; row < side; ++row)
                for (int part = 0; part < parts; ++part)
                    result.c.push_back(std::ldexp(rebuilt(planes[row], planes[column], part, table),
                                                  -table.shift -
                                                      lines_[row].scale_exponent(radius_) -
                                                      lines_[column].scale_exponent(radius_)));
        return result;
    }

private:
    static constexpr int64_t side = DoubleOperands::side;
    using Planes = std::vector<std::vector<int8_t>>;
    struct Number {
        double at[parts];
    };

    // The lines of B follow those of A.
    [[nodiscard]] Number number(int64_t line, int64_t k_index) const {
        Number found{};
        std::copy_n((line < side ? operands_.a : operands_.b).data() +
                        (line % side * k_ + k_index) * parts,
                    parts, found.at);
        return found;
    }

    int guard() {
        emulation::Findings found{};
        std::vector<std::vector<int64_t>> steps(2 * side);
        for (int64_t index = 0; index < 2 * side; ++index) {
            emulation::Sums sums;
            for (int64_t k_index = 0; k_index < k_; ++k_index)
                sums.add(number(index, k_index).at);
            if (!sums.is_in_range() && !sums.is_zero())
                return 0;
            const emulation::Line &line = lines_.emplace_back(
                sums.is_zero() ? emulation::Line{} : emulation::Line::of(sums, k_));
            for (int choice = 0; choice < emulation::choices; ++choice) {
                uint64_t &largest = found.spacings[index / side][choice];
                largest = std::max(largest, bits_of(line.spacing(moduli_.radii[choice])));
            }
            for (int64_t k_index = 0; k_index < k_; ++k_index)
                steps[static_cast<size_t>(index)].push_back(line.steps(number(index, k_index).at));
        }
        int64_t least = INT64_MAX;
        for (size_t at = 0; at < side * side; ++at)
            least = std::min(least, dot(steps[at % side], steps[side + at / side]));
        return moduli_needed(found, static_cast<double>(least), k_, parts, emulation::most_moduli);
    }

    [[nodiscard]] Planes planes_of(int64_t line, int count) const {
        Planes planes(static_cast<size_t>(count) * parts);
        const int exponent = lines_[static_cast<size_t>(line)].scale_exponent(radius_);
        for (int64_t k_index = 0; k_index < k_; ++k_index) {
            emulation::Integer integers[parts];
            for (int part = 0; part < parts; ++part)
                integers[part] = emulation::nearest_integer(
                    std::ldexp(number(line, k_index).at[part], exponent));
            for (size_t plane = 0; plane < planes.size(); plane += parts) {
                uint32_t residues[parts];
                residues_of(integers, moduli_.each[plane / parts], residues);
                for (size_t own = 0; own < parts; ++own)
                    planes[plane + own].push_back(static_cast<int8_t>(residues[own]));
            }
        }
        return planes;
    }

    [[nodiscard]] double rebuilt(const Planes &a, const Planes &b, int part,
                                 const emulation::Reconstruction &table) const {
        int32_t sum[emulation::limbs] = {};
        for (size_t plane = 0; plane < a.size(); ++plane) {
            const emulation::Modulus &modulus = moduli_.each[plane / parts];
            const auto residue = static_cast<uint8_t>(residue_of_sum(
                static_cast<int32_t>(dot(a[plane], b[plane]) % (int64_t{modulus.value} << 20)),
                modulus));
            for (int limb = 0; limb < emulation::limbs; ++limb) {
                uint32_t weights = 0;
                std::memcpy(&weights, table.weights[plane / 2][part][limb], sizeof weights);
                emulation::add_two_terms<false>(sum[limb], weights,
                                                uint32_t{residue} << plane % 2 * 8);
            }
        }
        return reduced_sum(sum, table);
    }

    template <class T>
    static int64_t dot(const std::vector<T> &one, const std::vector<T> &other) {
        int64_t sum = 0;
        for (size_t at = 0; at < one.size(); ++at)
            sum += int64_t{one[at]} * other[at];
        return sum;
    }

    const DoubleOperands &operands_;
    int64_t k_;
    const emulation::Moduli &moduli_ = emulation::moduli_for(parts == 2);
    std::vector<emulation::Line> lines_;
    double radius_ = 0;
};

struct DoubleDouble {
    double high = 0, low = 0;

    void add_product(double left, double right) {
        const double product = left * right, sum = high + product, taken = sum - high;
        low += std::fma(left, right, -product) + ((high - (sum - taken)) + (product - taken));
        high = sum;
    }
};

} // namespace

Emulated emulate(const DoubleOperands &operands) {
    return operands.parts == 1 ? EmulationModel<1>(operands).run()
                               : EmulationModel<2>(operands).run();
}

double largest_error(const DoubleOperands &operands, const std::vector<double> &c) {
    constexpr int64_t side = DoubleOperands::side;
    const int parts = operands.parts;
    const auto number = [&](const std::vector<double> &of, int64_t index) {
        const double *found = of.data() + index * parts;
        return std::pair(found[0], parts == 2 ? found[1] : 0);
    };
    double largest = 0;
    for (int64_t at = 0; at < side * side; ++at) {
        DoubleDouble real, imaginary;
        double size = 0;
        for (int64_t k_index = 0; k_index < operands.k; ++k_index) {
            const auto [x, y] = number(operands.a, at % side * operands.k + k_index);
            const auto [u, v] = number(operands.b, at / side * operands.k + k_index);
            real.add_product(x, u);
            real.add_product(-y, v);
            imaginary.add_product(x, v);
            imaginary.add_product(y, u);
            size += std::hypot(x, y) * std::hypot(u, v);
        }
        const auto [x, y] = number(c, at);
        const double off = std::hypot(x - real.high - real.low, y - imaginary.high - imaginary.low);
        const double error = off == 0 ? 0 : off / size * 0x1p53;
        largest = error <= largest ? largest : std::isnan(error) ? HUGE_VAL : error;
    }
    return largest;
}

std::vector<DoubleOperands> operands_for_emulation(Random &random, int parts, int64_t k) {
    struct Position {
        int64_t line, k_index;
        bool of_b;
    };
    std::vector<DoubleOperands> all;
    const auto add = [&](const std::string &name, std::optional<bool> accepted,
                         const std::function<double(Position)> &value) {
        DoubleOperands &made = all.emplace_back(DoubleOperands{name, accepted, parts, k, {}, {}});
        for (int64_t index = 0; index < DoubleOperands::side * k * parts; ++index) {
            made.a.push_back(value({index / parts / k, index / parts % k, false}));
            made.b.push_back(value({index / parts / k, index / parts % k, true}));
        }
    };
    const auto positive = [&] {
        return 0x1p-62 * static_cast<double>(random.between(1, int64_t{1} << 62));
    };
    const auto uniform = [&] {
        return 0x1p-61 * static_cast<double>(random.between(-(int64_t{1} << 61), int64_t{1} << 61));
    };
    const auto times_two_to = [](double value, int64_t exponent) {
        return std::ldexp(value, static_cast<int>(exponent));
    };
    const auto normal = [&] {
        return std::sqrt(-2 * std::log(positive())) * std::cos(2 * std::numbers::pi * positive());
    };

    add("uniform", true, [&](Position) { return uniform(); });
    add("normal", true, [&](Position) { return normal(); });
    add("positive", true, [&](Position) { return positive(); });
    add("cancelling", true,
        [&](Position at) { return at.of_b && 2 * at.k_index >= k ? -positive() : positive(); });
    add("graded", k >= 1000 ? std::optional(true) : std::nullopt,
        [&](Position) { return times_two_to(uniform(), random.between(-10, 10)); });
    add("wide", {}, [&](Position) { return times_two_to(uniform(), random.between(-60, 60)); });
    add("lognormal", {},
        [&](Position) { return std::copysign(std::exp(4 * normal()), uniform()); });
    add("scaled lines", true,
        [&](Position at) { return times_two_to(uniform(), 70 * at.line - 390); });
    add("some lines of zeros", true, [&](Position at) { return at.line % 5 == 1 ? 0 : uniform(); });
    add("some subnormals", true,
        [&](Position at) { return at.k_index % 7 == 3 ? 0x1p-1060 : uniform(); });
    add("only zeros", true, [&](Position) { return 0; });
    add("opposite scales along k", false, [&](Position at) {
        return times_two_to(uniform(), (at.k_index * 37 % 61 - 30) * (at.of_b ? -1 : 1));
    });
    add("nonzeros that never meet", false,
        [&](Position at) { return (at.k_index % 2 == 0) == at.of_b ? uniform() : 0; });
    add("nonzeros that meet once", false, [&](Position at) {
        return at.k_index == 0                    ? 0x1p-40 * uniform()
               : (at.k_index % 2 == 0) == at.of_b ? uniform()
                                                  : 0;
    });
    for (const double odd_one : {std::nan(""), HUGE_VAL, -HUGE_VAL, 0x1p600})
        add("one " + std::to_string(odd_one).substr(0, 4), false, [&](Position at) {
            return at.of_b == (odd_one < 0) && at.line == 3 && at.k_index == k - 1 ? odd_one
                                                                                   : uniform();
        });
    for (const int exponent : {-1050, -600, -420})
        add("a line whose squares underflow", false, [&](Position at) {
            return times_two_to(uniform(), at.line == 2 && at.of_b ? exponent : 0);
        });

    // Parallel lines reach the bound on the range, and the norms cover an octave.
    for (const double sign : {1.0, -1.0})
        add("parallel lines", true, [&](Position at) {
            return (at.of_b ? sign : 1) *
                   std::exp2(static_cast<double>(at.line) / DoubleOperands::side);
        });
    // A line's numbers all round the same way, and a spike that meets a zero makes the rounding
    // coarse.
    for (int64_t spike = 0; spike < 30; spike += 2) {
        std::vector<double> values(2 * DoubleOperands::side);
        std::ranges::generate(values, [&] { return 1 + positive(); });
        add("rounding one way, beside 2^" + std::to_string(spike), {}, [&](Position at) {
            if (at.k_index < 2)
                return (at.k_index == 1) == at.of_b ? times_two_to(1, spike) : 0;
            return values[static_cast<size_t>(2 * at.line + (at.of_b ? 1 : 0))];
        });
    }
    return all;
}

} // namespace sheaf::test
