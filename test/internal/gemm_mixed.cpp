// The tensor cores' kernels, whatever the cost model would pick; what a split holds; and the plans.
#include "backend/cuda/gemm/architectures.hpp"
#include "backend/cuda/gemm/launch.hpp"
#include "backend/cuda/gemm/mixed/launch.hpp"
#include "backend/cuda/gemm/mixed/split.hpp"

#include "internal/product.hpp"

#include <cmath>

namespace sheaf::test {
namespace {

using namespace cuda::gemm;
using mixed::Format;

constexpr int64_t ample = 1 << 30;

Format format_of(Product product) {
    product.a.columns.count = ample; // the split mode needs a long k
    return mixed::format_for(product).value();
}

// With all 24 bits, from 2^exponent to twice that.
float any_float(Random &random, int64_t exponent) {
    return std::ldexp(static_cast<float>(random.between(1 << 23, (1 << 24) - 1)),
                      static_cast<int>(exponent) - 23) *
           (random.one_in(2) ? 1.0F : -1.0F);
}

class GpuGemmKernelsOfMixedPlans : public testing::Test {
protected:
    void SetUp() override {
        SKIP_WITHOUT_GPU();
        const cuda::Scope scope(0);
        hardware_ = current_hardware(Precision::s);
        current_hardware(Precision::c);
        if (hardware_.architecture->generation == Generation::portable)
            GTEST_SKIP() << "they need code for sm_80 or later";
    }

    // In one block, and a workspace that is full of NaN. Returns false if the plain kernels ran.
    bool run_in_tile(const Product &product, size_t tile, bool vary) {
        cuda::CudaStream stream(nullptr, 0, nullptr);
        const cuda::Scope scope = stream.enter();
        HardwareInfo hardware = hardware_.without_split_k();
        const mixed::MixedPlan plan =
            mixed::plan_for(product, format_of(product), hardware, ample).value();
        GemmLaunch launch{product,
                          {tile},
                          mixed::tiles_of(*hardware.architecture, plan.format, product.precision)};
        if (vary && random_.one_in(2)) {
            launch.config.split_k_tiles = random_.between(1, tile_count(product, launch.tile()));
            launch.config.split_k_size = launch.tile().k * random_.between(1, 7);
        }
        // With one SM a cluster takes many work tiles, as it does in a large product.
        hardware.sm_count = vary && random_.one_in(2) ? 1 : hardware.sm_count;
        const Buffer<std::byte> workspace(
            static_cast<size_t>(plan.partials_at + launch.partial_bytes() + 1),
            SHEAF_MEMORY_DEVICE);
        cuda::check(cudaMemset(workspace.data(), 0xFF, workspace.size()), "cudaMemset");
        mixed::start_block(launch, plan, hardware, stream, workspace.data());
        stream.wait();
        RangeStatistics found{};
        if (plan.format == Format::split)
            plain_copy(&found, workspace.data(), sizeof found, SHEAF_MEMORY_DEVICE);
        return !mixed::predicate_of(product, &found).skips();
    }

    // A' B, where both have `side` columns.
    struct Operands {
        static constexpr int64_t side = 24;
        int64_t k;
        std::vector<float> a, b;

        template <class Value>
        Operands(int64_t size, const Value &value) : k(size) {
            for (int64_t index = 0; index < side * k; ++index) {
                a.push_back(value(index / k, index % k, false));
                b.push_back(value(index / k, index % k, true));
            }
        }
    };

    struct Outcome {
        std::vector<float> c;
        bool was_split;
    };

    // With one_chain, each element is one long sum. in_place takes the tensor cores without a plan.
    enum class Way : uint8_t { tensor_cores, plain_mode, one_chain, in_place };

    Outcome multiply(const Operands &operands, sheaf_math math, Way way = Way::tensor_cores) {
        constexpr int64_t side = Operands::side;
        const Held a(operands.a, SHEAF_MEMORY_DEVICE), b(operands.b, SHEAF_MEMORY_DEVICE);
        const Held c(std::vector<float>(side * side, 1), SHEAF_MEMORY_DEVICE);
        const float one = 1, zero = 0;
        sheaf_gemm gemm =
            make_gemm(side, side, operands.k, one, a.data<float>(), {operands.k, 1, 0},
                      b.data<float>(), {1, operands.k, 0}, zero, c.data<float>(), {1, side, 0});
        gemm.math = math;
        bool was_split = false;
        if (way != Way::tensor_cores) {
            cuda::CudaStream stream(nullptr, 0, nullptr);
            const cuda::Scope scope = stream.enter();
            const HardwareInfo no_split_k = hardware_.without_split_k();
            const Product product = product_of(gemm);
            const GemmLaunch plain =
                way == Way::plain_mode
                    ? in_one_launch(product, no_split_k)
                    : best_of(
                          product,
                          hardware_.architecture->tiles(
                              way == Way::in_place ? Family::mma : Family::pipelined, Precision::s),
                          no_split_k);
            start({&plain, 1}, no_split_k, stream);
            stream.wait();
        } else {
            was_split = run_in_tile(product_of(gemm), 0, false);
        }
        return {c.read<float>(), was_split};
    }

    // Relative to |A||B|, in units of 2^-24.
    static double largest_error(const Operands &operands, const std::vector<float> &c) {
        const auto k = static_cast<size_t>(operands.k);
        double largest = 0;
        for (size_t at = 0; at < c.size(); ++at) {
            double sum = 0, size = 0;
            for (size_t k_index = 0; k_index < k; ++k_index) {
                const double term = double{operands.a[at % Operands::side * k + k_index]} *
                                    operands.b[at / Operands::side * k + k_index];
                sum += term;
                size += std::abs(term);
            }
            const double error = c[at] == sum ? 0 : std::abs(c[at] - sum) / size * 0x1p24;
            largest = error <= largest ? largest : std::isnan(error) ? INFINITY : error;
        }
        return largest;
    }

    HardwareInfo hardware_{};
    Random random_{97};
};

TEST_F(GpuGemmKernelsOfMixedPlans, AreRightRoundEveryEdge) {
    for (size_t index = 0; index < 2 * gemm_modes.size(); ++index) {
        const GemmMode &mode = gemm_modes[index / 2];
        SCOPED_TRACE("tile " + std::to_string(index % 2));
        const GemmSite site{
            SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE,
            [&](const sheaf_gemm &gemm) { run_in_tile(product_of(gemm), index % 2, true); }};
        check_random_gemms(site, 970 + index, 80, [&](Random &random) {
            const auto size = [&](int64_t side, int64_t most) {
                return random.one_in(3) ? random.between(1, random.one_in(2) ? 9 : most * side)
                                        : random.between(1, most) * side + random.between(-2, 2);
            };
            const int64_t m = size(64, 9), n = size(64, 9), k = size(32, random.one_in(8) ? 80 : 9);
            GemmCase gemm = mode.of(random_gemm(random, mode.type, m, n, k, random.between(1, 2)));
            gemm.alpha = gemm.alpha == 0.0 ? 2 : gemm.alpha;
            if (m * n * k > 2000000)
                gemm.data = GemmCase::Data::whole;
            return gemm;
        });
    }
}

// A sum that overflows stays infinite, although its later terms have the other sign.
TEST_F(GpuGemmKernelsOfMixedPlans, FallBackOverALongK) {
    constexpr int64_t side = 1700, k = 4200;
    struct Case {
        float alpha, size, last_of_a, wanted;
    };
    for (const Case &given : {Case{1, 1, 0x1p-140F, 1 + 2 * 5}, Case{1, 0x1p60F, 1, INFINITY},
                              Case{0x1p100F, 0x1p10F, 0x1p10F, 2 * 5}}) {
        std::vector<float> values(side * k, given.size);
        std::fill(values.end() - side, values.end(), given.last_of_a);
        const Held a(values, SHEAF_MEMORY_DEVICE);
        for (size_t at = 0; at < values.size(); ++at)
            values[at] = at % k < k / 2 ? given.size : -given.size;
        const Held b(values, SHEAF_MEMORY_DEVICE),
            c(std::vector<float>(side * side, 5), SHEAF_MEMORY_DEVICE);
        const float two = 2;
        sheaf_gemm gemm = make_gemm(side, side, k, given.alpha, a.data<float>(), {1, side, 0},
                                    b.data<float>(), {1, k, 0}, two, c.data<float>(), {1, side, 0});
        gemm.math = SHEAF_MATH_SPLIT;
        EXPECT_FALSE(run_in_tile(product_of(gemm), 0, false));
        EXPECT_EQ(std::ranges::count(c.read<float>(), given.wanted), side * side) << given.wanted;
    }
}

TEST_F(GpuGemmKernelsOfMixedPlans, SplitAsAccuratelyAsPlainFp32) {
    const auto uniform = [&] { return any_float(random_, 0) - any_float(random_, 0); };
    for (const int64_t k : {64, 333, 4096, 262144 * share_of(4) / 4 + 64}) {
        const std::array all{
            Operands(k, [&](auto...) { return uniform(); }),
            Operands(k, [&](auto...) { return std::abs(uniform()); }),
            Operands(k,
                     [&](auto, int64_t k_index, bool of_b) {
                         return std::abs(uniform()) * (of_b && 2 * k_index >= k ? -1.0F : 1.0F);
                     }),
            Operands(k, [&](auto...) { return any_float(random_, random_.between(-10, 10)); }),
            // Rows from one end of FP32's range, times columns from the other.
            Operands(k,
                     [&](int64_t mn, auto, bool of_b) {
                         return any_float(random_, of_b ? 100 + mn : mn - 126) *
                                (mn == 7 ? 0.0F : 1.0F);
                     }),
            // Zeros that leave the sums long enough.
            Operands(k,
                     [&](auto, int64_t k_index, bool of_b) {
                         return !of_b && k_index >= least_split_mode_k && k_index % 2 == 0
                                    ? 0
                                    : uniform();
                     }),
            // A few numbers are too small to be held, among many that matter.
            Operands(k, [&](auto, int64_t k_index, auto) {
                return any_float(random_, k_index % 16 == 3 ? -40 : 0);
            })};
        for (const Operands &operands : all) {
            SCOPED_TRACE("k " + std::to_string(k) + ", data " +
                         std::to_string(&operands - all.data()));
            const Outcome split = multiply(operands, SHEAF_MATH_SPLIT);
            EXPECT_TRUE(split.was_split);
            const double plain =
                largest_error(operands, multiply(operands, SHEAF_MATH_PLAIN, Way::one_chain).c);
            EXPECT_LE(largest_error(operands, split.c), k < 4096 ? 2 * plain : plain);
        }
    }
}

TEST_F(GpuGemmKernelsOfMixedPlans, LeaveWhatASplitCannotHoldToPlainFp32) {
    constexpr int64_t k = 201;
    std::vector<Operands> all;
    for (const float odd_one : {NAN, INFINITY, -INFINITY, 0x1p-140F})
        for (const bool in_b : {false, true})
            all.emplace_back(k, [&](int64_t mn, int64_t k_index, bool of_b) {
                return of_b == in_b && mn == Operands::side - 1 && k_index == k - 1
                           ? odd_one
                           : any_float(random_, 0) *
                                 (k_index % 2 == 0 && mn % 2 == 0 ? 0.0F : 1.0F);
            });
    all.emplace_back(k, [&](auto...) { return any_float(random_, random_.between(-60, 60)); });
    all.emplace_back(k, [&](auto...) { return any_float(random_, 62); }); // some sums overflow
    // One operand picks out a number far below its neighbours in the other.
    all.emplace_back(k, [&](auto, int64_t k_index, bool of_b) {
        return any_float(random_, (k_index == 3) == of_b ? 0 : -40);
    });
    // Sums of one term: from the identity, and from halves that barely overlap.
    for (const bool in_b : {false, true})
        all.emplace_back(k, [&](int64_t mn, int64_t k_index, bool of_b) {
            return of_b == in_b ? static_cast<float>(mn == k_index) : any_float(random_, 0);
        });
    all.emplace_back(k, [&](auto, int64_t k_index, bool of_b) {
        return (of_b ? k_index >= k / 2 : k_index <= k / 2) ? any_float(random_, 0) : 0;
    });
    for (const Operands &operands : all) {
        SCOPED_TRACE("data " + std::to_string(&operands - all.data()));
        const Outcome split = multiply(operands, SHEAF_MATH_SPLIT),
                      plain = multiply(operands, SHEAF_MATH_PLAIN, Way::plain_mode);
        EXPECT_FALSE(split.was_split);
        EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(split.c)),
                                       std::as_bytes(std::span(plain.c))));
    }
}

// Dropping the low bits of the first would make it an infinity, and adding to the second a zero.
TEST_F(GpuGemmKernelsOfMixedPlans, KeepEveryNanInTf32) {
    for (const uint32_t nan : {0x7F800001U, 0x7FFFFFFFU, 0xFFFFFFFFU}) {
        const Operands operands(8, [&](auto, int64_t k_index, bool of_b) {
            return !of_b && k_index == 5 ? real_from(nan) : 1.0F;
        });
        for (const Way way : {Way::tensor_cores, Way::in_place})
            for (const float result : multiply(operands, SHEAF_MATH_TF32, way).c)
                ASSERT_TRUE(std::isnan(result)) << result;
    }
}

// B picks one number from each row of A. None lies halfway, where the kernels may differ.
TEST_F(GpuGemmKernelsOfMixedPlans, RoundToTheNearestTf32) {
    const Operands operands(Operands::side, [&](int64_t mn, int64_t k_index, bool of_b) {
        return of_b ? static_cast<float>(mn == k_index)
                    : real_from(bits_of(any_float(random_, random_.between(-120, 120))) | 1U);
    });
    const auto side = static_cast<size_t>(Operands::side);
    for (const Way way : {Way::tensor_cores, Way::in_place}) {
        const std::vector<float> c = multiply(operands, SHEAF_MATH_TF32, way).c;
        for (size_t at = 0; at < c.size(); ++at)
            ASSERT_EQ(c[at], mixed::to_tf32(operands.a[at % side * side + at / side]));
    }
}

TEST(GemmTf32, IsTheNearestNumberOfElevenBits) {
    for (const auto &[value, wanted] : {std::pair(0x1.001ffep0F, 1.0F),
                                        {0x1.002p0F, 1.0F},
                                        {0x1.002002p0F, 0x1.004p0F},
                                        {-0x1.006p0F, -0x1.008p0F},
                                        {0x1.fffffep0F, 2.0F},
                                        {0x1.fffffep127F, INFINITY},
                                        {-INFINITY, -INFINITY}})
        EXPECT_EQ(mixed::to_tf32(value), wanted) << value;
    for (const uint32_t nan : {0x7F800001U, 0xFFFFFFFFU})
        EXPECT_TRUE(std::isnan(mixed::to_tf32(real_from(nan))));
}

TEST(GemmSplit, LosesAtMostTheLastBitOfWhatItHolds) {
    Random random(98);
    for (int round = 0; round < 200000; ++round) {
        const int64_t top = random.between(-126, 127);
        const float value = any_float(random, std::max<int64_t>(top - random.between(0, 45), -126));
        const int scale = mixed::scale_exponent(mixed::magnitude_bits(any_float(random, top)));
        const float scaled = mixed::Scale::of(scale)(value);
        ASSERT_EQ(mixed::Scale::of(-scale)(scaled), value);
        ASSERT_LT(std::abs(scaled), 0x1p15F);
        const mixed::Halves halves = mixed::split(scaled);
        const double kept =
            double{from_float16(halves.high)} + double{from_float16(halves.low)} / mixed::low_scale;
        ASSERT_LE(std::abs(kept - scaled), 0x1p-23 * std::max(std::abs(scaled), mixed::least_exact))
            << value;
    }
}

TEST(GemmPlans, StayWithinTheirWorkspace) {
    Random random(99);
    const auto up_to = [&](int64_t bits) {
        return random.between(1, int64_t{1} << random.between(0, bits));
    };
    for (int round = 0; round < 5000; ++round) {
        const GemmMode mode = random.pick(gemm_modes);
        const int64_t m = up_to(16), n = up_to(16), k = up_to(22), batch = up_to(6);
        const GemmCase shape = random_gemm(random, mode.type, m, n, k, batch);
        const std::complex<float> one = 1;
        // Far enough from 0 for negative strides.
        auto *const anywhere = reinterpret_cast<float *>(uintptr_t{1} << 56) + shape.a.shift;
        const Product product = product_of({0,        mode.type,       m,         n,
                                            k,        batch,           &one,      &one,
                                            anywhere, shape.a.strides, anywhere,  shape.b.strides,
                                            anywhere, shape.c.strides, 0,         0,
                                            0,        mode.input_type, mode.math, 0});
        const int64_t most_bytes = up_to(32);
        const auto plan = mixed::plan_for(
            product, format_of(product),
            {round % 2 == 0 ? &sm90_architecture : &sm80_architecture, 132}, most_bytes);
        ASSERT_TRUE(plan || most_bytes < 1 << 20);
        if (!plan)
            continue;
        ASSERT_LE(plan->bytes, std::min(most_bytes, cuda::kept_workspace_bytes));
        const Product block =
            product.part({0, plan->rows}, {0, plan->columns}, {0, plan->k}, {0, plan->matrices});
        const auto end = [&](const mixed::OperandPlan &operand_plan, const Matrix &matrix) {
            const Extent copies = mixed::copy_of(matrix, &operand_plan == &plan->a, operand_plan,
                                                 block.input_precision, nullptr)
                                      .batch;
            return operand_plan.copy_at + (operand_plan.copy == mixed::OperandPlan::Copy::none
                                               ? 0
                                               : copies.count * copies.stride);
        };
        ASSERT_LE(end(plan->a, block.a), plan->b.copy_at);
        ASSERT_LE(end(plan->b, block.b.transposed()), plan->partials_at);
        ASSERT_TRUE(plan->rows <= m && plan->columns <= n && plan->k <= k &&
                    plan->matrices <= batch && plan->matrices > 0);
    }
}

} // namespace
} // namespace sheaf::test
