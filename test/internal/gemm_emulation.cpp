// Doubles on the integer tensor cores: the arithmetic and the guard on the host, and the kernels
// beside them.
#include "backend/cuda/gemm/architectures.hpp"
#include "backend/cuda/gemm/emulation/launch.hpp"
#include "backend/cuda/gemm/emulation/params.hpp"
#include "backend/cuda/gemm/launch.hpp"

#include "internal/gemm_emulation_model.hpp"
#include "internal/product.hpp"

#include <numeric>
#include <set>

namespace sheaf::test {
namespace {

using namespace cuda::gemm;

int modulo(Int128 number, int modulus) {
    return static_cast<int>((number % modulus + modulus) % modulus);
}

TEST(GemmEmulation, HasModuliWithNoCommonFactor) {
    for (const bool complex : {false, true}) {
        const emulation::Moduli &moduli = emulation::moduli_for(complex);
        for (const emulation::Modulus &one : moduli.each) {
            EXPECT_LE(one.value, 256);
            EXPECT_TRUE(!complex || (one.root * one.root + 1) % one.value == 0);
            for (const emulation::Modulus &other : moduli.each)
                EXPECT_TRUE(&one == &other || std::gcd(one.value, other.value) == 1);
        }
        EXPECT_LT(moduli.radii[emulation::choices - 1], 0x1p78); // an Integer holds it
    }
    // The products of the first 15 and 16 have 117.8 and 117.7 bits.
    EXPECT_NEAR(std::log2(emulation::moduli_for(false).radii[1]), 58.38, 0.01);
    EXPECT_NEAR(std::log2(emulation::moduli_for(true).radii[2]), 58.35, 0.02);
}

TEST(GemmEmulation, FindsTheResiduesOfAnyNumber) {
    Random random(240);
    const auto any = [&] {
        return std::ldexp(
            static_cast<double>(random.between(-(int64_t{1} << 53), int64_t{1} << 53)),
            static_cast<int>(random.between(-60, 25)));
    };
    for (int round = 0; round < 5000; ++round) {
        const double x = any(), y = any();
        const auto whole_x = static_cast<Int128>(std::nearbyint(x)),
                   whole_y = static_cast<Int128>(std::nearbyint(y));
        const auto sum = static_cast<int32_t>(round < 2 ? INT32_MAX * (1 - 2 * round)
                                                        : random.between(INT32_MIN, INT32_MAX));
        const auto same = [](uint32_t residue, Int128 number, const emulation::Modulus &modulus) {
            return modulo(static_cast<int8_t>(residue), modulus.value) ==
                   modulo(number, modulus.value);
        };
        for (const emulation::Modulus &modulus : emulation::moduli_for(false).each) {
            uint32_t residues[1];
            residues_of({emulation::nearest_integer(x)}, modulus, residues);
            ASSERT_TRUE(same(residues[0], whole_x, modulus)) << x;
            ASSERT_TRUE(same(residue_of_sum(sum, modulus), sum, modulus)) << sum;
        }
        for (const emulation::Modulus &modulus : emulation::moduli_for(true).each) {
            uint32_t residues[2];
            residues_of({emulation::nearest_integer(x), emulation::nearest_integer(y)}, modulus,
                        residues);
            ASSERT_TRUE(same(residues[0], whole_x + modulus.root * whole_y, modulus))
                << x << ' ' << y;
            ASSERT_TRUE(same(residues[1], whole_x - modulus.root * whole_y, modulus))
                << x << ' ' << y;
        }
    }
}

// Each number is a mantissa times a power of two, up to the edge of the range.
TEST(GemmEmulation, RebuildsNumbersExactly) {
    Random random(241);
    for (int round = 0; round < 3000; ++round) {
        const emulation::Moduli &moduli = emulation::moduli_for(round % 2 == 1);
        const int choice = round % emulation::choices, count = emulation::fewest_moduli + choice;
        emulation::Reconstruction table{};
        for (int index = 0; index < count; ++index)
            add_weights(table, moduli, count, index);
        const double edge = moduli.radii[choice] * moduli.radii[choice];
        const int top = std::ilogb(edge) - 52,
                  exponent = top - static_cast<int>(random.one_in(2) ? 0 : random.between(0, 40));
        const auto largest = static_cast<int64_t>(std::ldexp(edge, -top));
        const int64_t x = random.one_in(4)
                              ? -largest
                              : random.between(-largest, largest) >> random.between(0, 53);
        const int64_t y = moduli.parts == 1  ? 0
                          : random.one_in(4) ? largest
                                             : random.between(-largest, largest);
        for (int part = 0; part < moduli.parts; ++part) {
            int32_t sum[emulation::limbs] = {};
            for (int plane = 0; plane < count * moduli.parts; ++plane) {
                const emulation::Modulus &modulus = moduli.each[plane / moduli.parts];
                const int residue = modulo(
                    modulo(x + Int128{plane % 2 == 0 ? y : -y} * modulus.root, modulus.value) *
                        (Int128{1} << exponent),
                    modulus.value);
                for (int limb = 0; limb < emulation::limbs; ++limb)
                    sum[limb] += table.weights[plane / 2][part][limb][plane % 2] *
                                 (residue > 127 ? residue - modulus.value : residue);
            }
            ASSERT_EQ(reduced_sum(sum, table),
                      std::ldexp(static_cast<double>(part == 0 ? x : y), exponent + table.shift))
                << count << " moduli";
        }
    }
}

TEST(GemmEmulation, StaysWithinEightRoundoffsOrRefuses) {
    Random random(242);
    std::set<int> counts;
    double worst = 0;
    for (const int parts : {1, 2})
        for (const int64_t k : {67, 1100})
            for (const DoubleOperands &operands : operands_for_emulation(random, parts, k)) {
                SCOPED_TRACE(testing::Message()
                             << operands.name << ", parts " << parts << ", k " << k);
                const Emulated result = emulate(operands);
                counts.insert(result.moduli);
                EXPECT_EQ(result.moduli > 0, operands.accepted.value_or(result.moduli > 0));
                const double error = result.moduli > 0 ? largest_error(operands, result.c) : 0;
                EXPECT_LE(error,
                          operands.name.starts_with("rounding") || operands.name == "parallel lines"
                              ? 8
                              : 2);
                worst = std::max(worst, error);
            }
    EXPECT_GT(worst, 2) << "no data comes near the bound";
    EXPECT_GE(counts.size(), 6U);
}

Product product_of_doubles(bool complex, int64_t m, int64_t n, int64_t k) {
    const int64_t element = complex ? 16 : 8;
    const auto matrix = [&](int64_t rows, int64_t columns) {
        return Matrix{nullptr, {rows, element}, {columns, rows * element}, {1, 0}};
    };
    const Precision precision = complex ? Precision::z : Precision::d;
    return {precision, matrix(m, k), matrix(k, n), matrix(m, n), 1, 0, precision, Math::emulated};
}

TEST(GemmEmulation, PlansStayWithinTheirWorkspace) {
    Random random(243);
    const auto up_to = [&](int64_t bits) {
        return random.between(1, int64_t{1} << random.between(0, bits));
    };
    for (int round = 0; round < 300; ++round) {
        const int64_t m = up_to(18), n = up_to(18), k = up_to(30), most_bytes = up_to(10) << 24,
                      planes = 20 << round % 2;
        const auto plan = emulation::plan_for(
            product_of_doubles(round % 2 == 1, m, n, k), 20,
            {round % 3 == 0 ? &sm86_architecture : &sm90_architecture, 100}, most_bytes);
        ASSERT_TRUE(plan || most_bytes < 1 << 26);
        if (!plan)
            continue;
        const auto [rows, columns, block_k] = plan->of_residues;
        ASSERT_LE(plan->bytes, most_bytes);
        ASSERT_LE(plan->planes_at + planes * ((rows + columns) * block_k + rows * columns),
                  plan->bytes);
        ASSERT_LE(plan->planes_at +
                      (plan->of_guard.rows + plan->of_guard.columns) * plan->of_guard.k,
                  plan->bytes);
        ASSERT_LE(std::max(block_k, plan->of_guard.k), emulation::longest_k);
    }
}

TEST(GemmEmulation, IsPlannedOnlyWhereItWins) {
    const auto planned = [](const Architecture &chip, bool complex, int64_t side, int64_t k,
                            int64_t bytes = int64_t{2} << 30) {
        const HardwareInfo hardware{&chip, 132};
        const Product product = product_of_doubles(complex, side, side, k);
        return emulation::faster_plan(product, in_one_launch(product, hardware).config.microseconds,
                                      hardware, bytes, false)
            .has_value();
    };
    EXPECT_TRUE(planned(sm90_architecture, false, 8192, 8192));
    EXPECT_TRUE(planned(sm90_architecture, true, 4096, 4096));
    EXPECT_TRUE(planned(sm89_architecture, false, 1024, 1024));
    EXPECT_FALSE(planned(sm90_architecture, false, 2048, 2048));
    EXPECT_FALSE(planned(sm90_architecture, false, 8192, 256));
    EXPECT_FALSE(planned(sm90_architecture, false, 8192, 8192, 32 << 20));
    EXPECT_FALSE(planned(sm89_architecture, false, 64, 64));
    EXPECT_FALSE(planned(sm75_architecture, false, 8192, 8192));
}

class GpuGemmKernelsOfEmulation : public testing::Test {
protected:
    void SetUp() override {
        SKIP_WITHOUT_GPU();
        const cuda::Scope scope(0);
        hardware_ = current_hardware(Precision::d);
        current_hardware(Precision::z);
        if (hardware_.architecture->generation == Generation::portable)
            GTEST_SKIP() << "they need code for sm_80 or later";
    }

    // In a workspace that is full of ones. Returns the count of moduli for the last matrix.
    int run_emulated(const sheaf_gemm &gemm, int64_t most_bytes) {
        cuda::CudaStream stream(nullptr, 0, nullptr);
        const cuda::Scope scope = stream.enter();
        const Product product = product_of(gemm);
        const emulation::EmulationPlan plan =
            emulation::plan_for(product, emulation::most_moduli, hardware_, most_bytes).value();
        const Buffer<std::byte> workspace(static_cast<size_t>(plan.bytes), SHEAF_MEMORY_DEVICE);
        cuda::check(cudaMemset(workspace.data(), 0xFF, workspace.size()), "cudaMemset");
        emulation::start(product, plan, hardware_, stream, workspace.data());
        stream.wait();
        emulation::Findings found{};
        plain_copy(&found, workspace.data(), sizeof found, SHEAF_MEMORY_DEVICE);
        return found.moduli;
    }

    Emulated multiply(const DoubleOperands &operands, sheaf_math math, int64_t most_bytes) {
        constexpr int64_t side = DoubleOperands::side;
        const Held a(operands.a, SHEAF_MEMORY_DEVICE), b(operands.b, SHEAF_MEMORY_DEVICE);
        const Held c(std::vector<double>(static_cast<size_t>(side * side * operands.parts), 1),
                     SHEAF_MEMORY_DEVICE);
        const double one[]{1, 0}, zero[]{0, 0};
        sheaf_gemm gemm =
            make_gemm(side, side, operands.k, *one, a.data<double>(), {operands.k, 1, 0},
                      b.data<double>(), {1, operands.k, 0}, *zero, c.data<double>(), {1, side, 0});
        gemm.type = operands.parts == 2 ? SHEAF_COMPLEX_DOUBLE : SHEAF_DOUBLE;
        gemm.math = math;
        const int moduli =
            math == SHEAF_MATH_EMULATED ? run_emulated(gemm, most_bytes) : (run(gemm), 0);
        return {moduli, c.read<double>()};
    }

    static bool same_bits(const Emulated &one, const Emulated &other) {
        return std::ranges::equal(std::as_bytes(std::span(one.c)),
                                  std::as_bytes(std::span(other.c)));
    }

    HardwareInfo hardware_{};
    Random random_{244};
};

// The small workspaces cut a product into blocks along every side.
TEST_F(GpuGemmKernelsOfEmulation, AreRightRoundEveryEdge) {
    int emulated = 0, refused = 0;
    const GemmSite site{
        SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE, [&](const sheaf_gemm &gemm) {
            const int64_t least = gemm.type == SHEAF_DOUBLE ? 3 << 20 : 6 << 20;
            ++(run_emulated(gemm, least << random_.between(0, 4)) > 0 ? emulated : refused);
        }};
    check_random_gemms(site, 245, 150, [&](Random &random) {
        const auto size = [&](int64_t side, int64_t most) {
            return random.one_in(2) ? random.between(1, random.one_in(2) ? 9 : side)
                                    : random.between(1, most) * side + random.between(-2, 2);
        };
        const sheaf_type type = random.one_in(2) ? SHEAF_DOUBLE : SHEAF_COMPLEX_DOUBLE;
        const int64_t m = size(128, 9), n = size(128, 5), k = size(128, 5);
        GemmCase gemm = random_gemm(random, type, m, n, k, random.between(1, 2));
        gemm.math = SHEAF_MATH_EMULATED;
        gemm.alpha = gemm.alpha == 0.0 ? 2 : gemm.alpha;
        if (m * n * k > 2000000)
            gemm.data = GemmCase::Data::whole;
        return gemm;
    });
    EXPECT_GT(emulated, refused);
}

TEST_F(GpuGemmKernelsOfEmulation, GiveTheBitsOfTheHostOrOfPlainFp64) {
    for (const int parts : {1, 2})
        for (const DoubleOperands &operands : operands_for_emulation(random_, parts, 1100)) {
            SCOPED_TRACE(testing::Message() << operands.name << ", parts " << parts);
            const Emulated wanted = emulate(operands),
                           found = multiply(operands, SHEAF_MATH_EMULATED, parts * 4 << 20);
            EXPECT_EQ(found.moduli, wanted.moduli);
            EXPECT_TRUE(same_bits(
                found, wanted.moduli > 0 ? wanted : multiply(operands, SHEAF_MATH_PLAIN, 0)));
        }
}

// Equal numbers give equal residues, whose sums would overflow in one block.
TEST_F(GpuGemmKernelsOfEmulation, KeepTheirAccuracyOverALongK) {
    constexpr int64_t k = 4 * emulation::longest_k + 77;
    for (const int parts : {1, 2}) {
        DoubleOperands operands{"", true, parts, k, {}, {}};
        for (int64_t line = 0; line < DoubleOperands::side; ++line)
            operands.a.insert(operands.a.end(), static_cast<size_t>(k * parts),
                              std::sqrt(static_cast<double>(line + 2)));
        operands.b = operands.a;
        const Emulated found = multiply(operands, SHEAF_MATH_EMULATED, int64_t{2} << 30);
        EXPECT_GT(found.moduli, 0);
        EXPECT_LE(largest_error(operands, found.c), 8);
        EXPECT_TRUE(same_bits(found, multiply(operands, SHEAF_MATH_EMULATED, 200 << 20)));
    }
}

} // namespace
} // namespace sheaf::test
