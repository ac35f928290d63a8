// Matrix products, on the host, on the GPU and between the two.
#include "support/products.hpp"
#include "support/vast.hpp"

#include <cmath>
#include <thread>

namespace sheaf::test {
namespace {

constexpr int64_t small_work = 300000;

GemmCase any_small_gemm(Random &random) {
    return random_gemm(random, small_work);
}

GemmCase whole_gemm(Random &random, sheaf_type type, const Numbers &sizes) {
    GemmCase gemm =
        random_gemm(random, type, sizes[0], sizes[1], sizes[2], sizes[3], sizes[3] == 1);
    gemm.data = GemmCase::Data::whole;
    gemm.alpha = gemm.alpha == 0.0 ? 1 : gemm.alpha;
    return gemm;
}

class Gemm : public AtPlace {
protected:
    [[nodiscard]] GemmSite site() const {
        const sheaf_memory kind = GetParam().src;
        return {kind, kind, kind, gemm_in(queue_)};
    }
};
ON_HOST_AND_GPU(Gemm);

TEST_P(Gemm, FollowsTheBlas) {
    GemmSite as_blas = site();
    as_blas.run = blas_gemm_in(queue_);
    check_random_gemms(as_blas, 51, 600,
                       [](Random &random) { return random_gemm(random, small_work, true); });
}

TEST_P(Gemm, TakesAnyStridesAndBatches) {
    check_random_gemms(site(), 52, 600, any_small_gemm);
}

TEST_P(Gemm, IsRightOnLongAndRaggedShapes) {
    Random random(53);
    for (const sheaf_type type : gemm_types)
        for (const Numbers &sizes :
             {Numbers{1030, 3, 1100, 2}, Numbers{2, 1025, 1030, 2}, Numbers{9, 7, 20001, 1},
              Numbers{20001, 33, 5, 1}, Numbers{5, 6, 7, 3000}, Numbers{1030, 1027, 3, 2}})
            ASSERT_TRUE(multiplies(whole_gemm(random, type, sizes), site(), random));
}

TEST_P(Gemm, LeavesNoNanBehindForTheNext) {
    constexpr int64_t side = 8, k = 100000;
    const Held c(std::vector<double>(side * side, NAN), GetParam().dst);
    for (const double value : {double{NAN}, 0.5}) {
        const Held operand(std::vector<double>(side * k, value), GetParam().src);
        gemm('N', 'T', side, side, k, 1.0, operand.data<double>(), side, operand.data<double>(),
             side, 0.0, c.data<double>(), side, queue_);
        finish();
    }
    EXPECT_EQ(c.read<double>(), std::vector<double>(side * side, k / 4.0));
}

TEST_P(Gemm, NeedsNoOperandThatItDoesNotRead) {
    const Held c(std::vector<float>{1, 2, NAN, 4}, GetParam().dst);
    check(sheaf_sgemm('N', 'N', 0, 5, 5, 1, nullptr, 1, nullptr, 5, 0, nullptr, 1, queue_));
    check(sheaf_sgemm('N', 'N', 5, 0, 5, 1, nullptr, 5, nullptr, 5, 0, nullptr, 5, queue_));
    check(sheaf_sgemm('N', 'N', 5, 5, 5, 0, nullptr, 5, nullptr, 5, 1, nullptr, 5, queue_));
    check(
        sheaf_sgemm('N', 'N', 2, 1, 0, NAN, nullptr, 2, nullptr, 1, 3, c.data<float>(), 2, queue_));
    check(sheaf_sgemm('N', 'N', 1, 1, 9, 0, nullptr, 1, nullptr, 9, 0, c.data<float>() + 2, 1,
                      queue_));
    finish();
    EXPECT_EQ(c.read<float>(), (std::vector<float>{3, 6, 0, 4}));
}

TEST_P(Gemm, RunsInEightThreads) {
    std::vector<std::jthread> threads;
    for (uint64_t seed = 0; seed < 8; ++seed)
        threads.emplace_back([&, seed] {
            const Queue own = GetParam().queue();
            GemmSite mine = site();
            mine.run = gemm_in(own);
            check_random_gemms(mine, 540 + seed, 20, any_small_gemm);
        });
}

// Vast floats repeat a pattern that is mostly 0, so that long sums stay exact.
class LargeGemm : public AtPlace {
protected:
    static constexpr int64_t two_31 = int64_t{1} << 31, period = Vast::period / sizeof(float);

    static float value(int64_t index, int64_t rarity) {
        return index % period % rarity == 0 ? static_cast<float>(index % period % 3 + 1) : 0;
    }

    [[nodiscard]] Vast vast(int64_t count, int64_t rarity) const {
        std::vector<float> values;
        for (int64_t index = 0; index < period; ++index)
            values.push_back(value(index, rarity));
        const auto bytes = std::as_bytes(std::span(values));
        return {count * 4, Bytes(bytes.begin(), bytes.end()), GetParam().src};
    }

    static float *floats(const Vast &of) { return reinterpret_cast<float *>(of.data()); }
};
ON_HOST_AND_GPU(LargeGemm);

TEST_P(LargeGemm, LeadingDimensions) {
    constexpr int64_t leading = two_31 + 7;
    const Vast a = vast(2 * leading + 2, 1), c = vast(leading + 2, 1);
    const Held b(std::vector<float>{1, 10, 100, 2, 20, 200}, GetParam().src);
    gemm('N', 'N', 2, 2, 3, 1.0F, floats(a), leading, b.data<float>(), 3, 1000.0F, floats(c),
         leading, queue_);
    finish();
    for (int64_t j = 0; j < 2; ++j)
        for (int64_t i = 0; i < 2; ++i) {
            float found = 0;
            plain_copy(&found, floats(c) + i + j * leading, sizeof found, GetParam().dst);
            EXPECT_EQ(found, static_cast<float>(j + 1) * (value(i, 1) + 10 * value(i + leading, 1) +
                                                          100 * value(i + 2 * leading, 1)) +
                                 1000 * value(i + j * leading, 1));
        }
}

// Fifteen such columns pass 2^31 elements, which overflows in OpenBLAS's AVX-512 kernels.
TEST_P(LargeGemm, ColumnsOfCFarApart) {
    constexpr int64_t m = 20, n = 17, k = 40, leading = 150000000;
    const Vast c = vast(n * leading, period);
    const Held ones(std::vector<float>(m * k, 1), GetParam().src);
    gemm('N', 'T', m, n, k, 1.0F, ones.data<float>(), m, ones.data<float>(), n, 0.0F, floats(c),
         leading, queue_);
    finish();
    for (int64_t j = 0; j < n; ++j) {
        std::vector<float> column(m);
        plain_copy(column.data(), floats(c) + j * leading, m * sizeof(float), GetParam().dst);
        EXPECT_EQ(column, std::vector<float>(m, k)) << j;
    }
}

TEST_P(LargeGemm, AKPast32Bits) {
    int has_blas = 0;
    check(sheaf_has_feature(SHEAF_FEATURE_BLAS, &has_blas));
    if (!GetParam().needs_gpu() && has_blas == 0)
        GTEST_SKIP() << "without a BLAS it takes too long";
    constexpr int64_t k = two_31 + 3 * period + 1, rarity = 10007;
    const Vast operand = vast(k, rarity);
    const Held c(std::vector<float>{5}, GetParam().dst);
    gemm('T', 'N', 1, 1, k, 1.0F, floats(operand), k, floats(operand), k, 2.0F, c.data<float>(), 1,
         queue_);
    finish();
    float wanted = 10;
    for (int64_t start = 0; start < k; start += period)
        for (int64_t index = start; index < std::min(start + period, k); index += rarity)
            wanted += value(index, rarity) * value(index, rarity);
    EXPECT_EQ(c.read<float>()[0], wanted);
}

class LargeGpuGemm : public LargeGemm {};
INSTANTIATE_TEST_SUITE_P(On, LargeGpuGemm, testing::Values(on_device), place_name);

TEST_P(LargeGpuGemm, MatricesPast32Bits) {
    constexpr int64_t m = 65537, k = 32769;
    const Vast big = vast(m * k, 1), ones = vast(m, 1);
    for (const char trans : {'N', 'T'}) {
        const Held c(std::vector<float>(m), SHEAF_MEMORY_DEVICE);
        gemm(trans, 'N', m, 1, k, 1.0F, floats(big), trans == 'N' ? m : k, floats(ones), k, 0.0F,
             c.data<float>(), m, queue_);
        const std::vector<float> found = c.read<float>();
        for (int64_t i = m - 1; i >= 0; i -= 1024) {
            float wanted = 0;
            for (int64_t p = 0; p < k; ++p)
                wanted += value(trans == 'N' ? i + p * m : i * k + p, 1) * value(p, 1);
            ASSERT_EQ(found[static_cast<size_t>(i)], wanted) << trans << ", row " << i;
        }
    }
    gemm('N', 'T', m, k, 1, 1.0F, floats(ones), m, floats(ones), k, 10.0F, floats(big), m, queue_);
    std::vector<float> column(m);
    for (const int64_t j : {int64_t{0}, k / 2, k - 2, k - 1}) {
        plain_copy(column.data(), floats(big) + j * m, m * sizeof(float), SHEAF_MEMORY_DEVICE);
        for (int64_t i = 0; i < m; ++i)
            ASSERT_EQ(column[static_cast<size_t>(i)],
                      value(i, 1) * value(j, 1) + 10 * value(i + j * m, 1));
    }
}

class GpuGemm : public testing::Test {
protected:
    void SetUp() override {
        SKIP_WITHOUT_GPU();
        queue_ = Queue::create(0);
    }

    Queue queue_;
    Random random_{55};
};

TEST_F(GpuGemm, IsRightOnLargeTilesEdgesAndSplitK) {
    const GemmSite site{SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE,
                        gemm_in(queue_)};
    for (const sheaf_type type : gemm_types)
        for (const Numbers &sizes : {Numbers{1537, 1409, 600, 1}, Numbers{2048, 1152, 1000, 1},
                                     Numbers{128, 128, 128, 140}})
            ASSERT_TRUE(multiplies(whole_gemm(random_, type, sizes), site, random_));
}

TEST_F(GpuGemm, TakesOperandsFromAnyMemory) {
    const std::array kinds{SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PINNED, SHEAF_MEMORY_DEVICE,
                           managed_or_device()};
    for (size_t mix = 0; mix < 64; ++mix)
        for (const sheaf_queue queue : {sheaf_queue{queue_}, sheaf_queue{}})
            check_random_gemms(
                {kinds[mix % 4], kinds[mix / 4 % 4], kinds[mix / 16], gemm_in(queue)}, 560 + mix,
                queue != nullptr ? 4 : 1, random_tiled_gemm);
}

TEST_F(GpuGemm, StreamsLargeHostOperands) {
    for (const sheaf_memory kind : {SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PINNED})
        for (const int64_t workspace : {0, 24 << 20}) {
            GemmCase gemm = whole_gemm(random_, SHEAF_DOUBLE, {1500, 1703, 2100, 1});
            gemm.workspace_bytes = workspace;
            ASSERT_TRUE(multiplies(gemm, {kind, kind, kind, gemm_in(queue_)}, random_));
        }
}

TEST_F(GpuGemm, GivesTheSameBitsOnEveryRun) {
    constexpr int64_t side = 100, k = 30000;
    std::vector<float> values(side * k);
    std::ranges::generate(values, [&] { return 1 / static_cast<float>(random_.between(1, 999)); });
    const Held operand(values, SHEAF_MEMORY_DEVICE);
    std::vector<float> first;
    for (int round = 0; round < 10; ++round) {
        const Held c(std::vector<float>(side * side), SHEAF_MEMORY_DEVICE);
        gemm('N', 'T', side, side, k, 1.0F, operand.data<float>(), side, operand.data<float>(),
             side, 0.0F, c.data<float>(), side, queue_);
        queue_.wait();
        if (round == 0)
            first = c.read<float>();
        ASSERT_EQ(c.read<float>(), first);
    }
}

void multiply_one(sheaf_queue queue) {
    const double two = 2;
    double result = 0;
    gemm('N', 'N', 1, 1, 1, 1.0, &two, 1, &two, 1, 0.0, &result, 1, queue);
    EXPECT_EQ(result, 4);
}

TEST(Settings, ForceThePlainHostGemm) {
    IN_FRESH_PROCESS("SHEAF_GEMM_KERNEL", "portable", "^$", [] {
        const GemmSite site{{}, {}, {}, gemm_in(nullptr)};
        check_random_gemms(site, 57, 500, any_small_gemm);
        check_random_gemms(site, 58, 8, [](Random &random) {
            return whole_gemm(random, random.pick(gemm_types), {300, 9, 600, 2});
        });
    });
    IN_FRESH_PROCESS("SHEAF_GEMM_KERNEL", "portable", "dgemm of 1 x 1 x 1: host, plain kernel", [] {
        setenv("SHEAF_LOG", "info", 1);
        multiply_one(nullptr);
    });
}

TEST(Settings, ForceThePortableGpuGemm) {
    SKIP_WITHOUT_GPU();
    IN_FRESH_PROCESS("SHEAF_GEMM_KERNEL", "portable", "kernel portable", [] {
        setenv("SHEAF_LOG", "info", 1);
        const GemmSite site{SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE,
                            gemm_in(nullptr)};
        check_random_gemms(site, 59, 300, any_small_gemm);
        Random random(60);
        for (const sheaf_type type : gemm_types)
            for (const Numbers &sizes : {Numbers{1537, 900, 100, 1}, Numbers{9, 7, 20001, 1}})
                ASSERT_TRUE(multiplies(whole_gemm(random, type, sizes), site, random));
    });
}

TEST(Settings, BoundTheGemmWorkspaceOnGpu) {
    SKIP_WITHOUT_GPU();
    IN_FRESH_PROCESS("SHEAF_GEMM_WORKSPACE", "64K", "workspace of [56][0-9]{4} bytes", [] {
        setenv("SHEAF_LOG", "info", 1);
        const Queue queue = Queue::create(0);
        Random random(61);
        EXPECT_TRUE(multiplies(whole_gemm(random, SHEAF_DOUBLE, {200, 200, 200, 1}),
                               {{}, {}, {}, gemm_in(queue)}, random));
    });
}

} // namespace
} // namespace sheaf::test
