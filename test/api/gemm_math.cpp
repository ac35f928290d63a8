// 16-bit operands, and the math modes.
#include "support/products.hpp"

#include <cstring>

namespace sheaf::test {
namespace {

GemmCase small_gemm_in_any_mode(Random &random) {
    const GemmMode mode = random.pick(gemm_modes);
    return mode.of(random_gemm(random, 300000));
}

// Large enough for the tensor cores to be chosen.
GemmCase large_gemm(Random &random, const GemmMode &mode) {
    const auto side = [&] { return random.between(1200, 1600); };
    const int64_t m = side(), n = side(), k = side();
    GemmCase gemm = mode.of(random_gemm(random, mode.type, m, n, k, 1));
    gemm.data = GemmCase::Data::whole;
    gemm.alpha = gemm.alpha == 0.0 ? 1 : gemm.alpha;
    return gemm;
}

GemmSite all_in(sheaf_memory kind, sheaf_queue queue) {
    return {kind, kind, kind, gemm_in(queue)};
}

class GemmMath : public AtPlace {};
ON_HOST_AND_GPU(GemmMath);

TEST_P(GemmMath, TakesEveryModeAndInputType) {
    check_random_gemms(all_in(GetParam().src, queue_), 91, 400, small_gemm_in_any_mode);
}

TEST_P(GemmMath, WidensOperandsOfManyBlocks) {
    Random random(92);
    for (const GemmMode &mode : std::span(gemm_modes).first(2))
        for (const Numbers &sizes : {Numbers{1030, 3, 1100}, Numbers{2, 1025, 1030}}) {
            GemmCase gemm =
                mode.of(random_gemm(random, mode.type, sizes[0], sizes[1], sizes[2], 2));
            gemm.data = GemmCase::Data::whole;
            ASSERT_TRUE(multiplies(gemm, all_in(GetParam().src, queue_), random));
        }
}

TEST_P(GemmMath, ReadsTheSameBitsByTheirType) {
    const Held operand(std::vector<uint16_t>{0x3C00, 0x4000}, GetParam().src);
    const Held c(std::vector<float>{0}, GetParam().dst);
    const float one = 1, zero = 0;
    for (const auto &[type, wanted] :
         {std::pair(SHEAF_FLOAT16, 5.0F), std::pair(SHEAF_BFLOAT16, 4 + 0x1p-14F)}) {
        run(make_gemm(type, 1, 1, 2, one, operand.data<uint16_t>(), {0, 1, 0},
                      operand.data<uint16_t>(), {1, 0, 0}, zero, c.data<float>(), {}),
            queue_);
        finish();
        EXPECT_EQ(c.read<float>()[0], wanted);
    }
}

// The struct is on the heap, so that a sanitizer sees any read past its end.
TEST(GemmStruct, IsTakenAtItsFirstSize) {
    constexpr size_t first_size = 176;
    const float two = 2, zero = 0;
    float result = 0;
    sheaf_gemm gemm = make_gemm(1, 1, 1, two, &two, {}, &two, {}, zero, &result, {});
    gemm.struct_size = first_size;
    std::vector<uint64_t> old(first_size / sizeof(uint64_t));
    std::memcpy(old.data(), &gemm, first_size);
    check(sheaf_gemm_run(reinterpret_cast<const sheaf_gemm *>(old.data()), nullptr));
    EXPECT_EQ(result, 8);
    gemm.input_type = SHEAF_INT8; // whatever follows it in memory
    check(sheaf_gemm_run(&gemm, nullptr));
}

class GpuGemmMath : public testing::Test {
protected:
    void SetUp() override {
        SKIP_WITHOUT_GPU();
        queue_ = Queue::create(0);
    }

    Queue queue_;
    Random random_{93};
};

TEST_F(GpuGemmMath, IsRightInAnyWorkspace) {
    for (const GemmMode &mode : gemm_modes)
        for (const int64_t workspace : {0, 12 << 20, 64 << 10}) {
            GemmCase gemm = large_gemm(random_, mode);
            gemm.workspace_bytes = workspace;
            ASSERT_TRUE(multiplies(gemm, all_in(SHEAF_MEMORY_DEVICE, queue_), random_));
        }
}

TEST_F(GpuGemmMath, SplitsSmallProductsWithALongK) {
    for (const sheaf_type type : {SHEAF_FLOAT, SHEAF_COMPLEX_FLOAT})
        for (const Numbers &sizes :
             {Numbers{4500, 33, 1100}, Numbers{500, 490, 127}, Numbers{3, 9000, 1025}}) {
            GemmCase gemm = random_gemm(random_, type, sizes[0], sizes[1], sizes[2], 1);
            gemm.data = GemmCase::Data::whole;
            gemm.math = SHEAF_MATH_SPLIT;
            ASSERT_TRUE(multiplies(gemm, all_in(SHEAF_MEMORY_DEVICE, queue_), random_));
        }
}

TEST_F(GpuGemmMath, TakesOperandsFromAnyMemory) {
    for (const sheaf_memory kind :
         {SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PINNED, managed_or_device()}) {
        check_random_gemms(all_in(kind, queue_), 94, 60, [](Random &random) {
            const GemmMode mode = random.pick(gemm_modes);
            return mode.of(random_tiled_gemm(random));
        });
        for (const GemmMode &mode : gemm_modes)
            ASSERT_TRUE(multiplies(large_gemm(random_, mode), all_in(kind, queue_), random_));
    }
}

// Multiplied by 1, it reveals the mode: split drops its last bit, and TF32 rounds it up.
constexpr float all_bits = 0x1.002802p0F;

template <class T>
float after_a_product(std::optional<sheaf_math> math) {
    constexpr int64_t side = 2048;
    // The terms cancel in pairs, but for the last.
    std::vector<T> signs(side * side);
    for (size_t i = 0; i < signs.size(); ++i)
        signs[i] = i % side == 0 ? 0.0F : i % 2 == 0 ? -1.0F : 1.0F;
    T value = all_bits;
    if constexpr (!std::is_floating_point_v<T>)
        value.imag(1);
    const Held a(std::vector<T>(side * side, value), SHEAF_MEMORY_DEVICE),
        b(signs, SHEAF_MEMORY_DEVICE), c(signs, SHEAF_MEMORY_DEVICE);
    const T one = 1, zero = 0;
    if (math) {
        sheaf_gemm general = make_gemm(side, side, side, one, a.data<T>(), {1, side, 0},
                                       b.data<T>(), {1, side, 0}, zero, c.data<T>(), {1, side, 0});
        general.math = *math;
        run(general);
    } else {
        gemm('N', 'N', side, side, side, one, a.data<T>(), side, b.data<T>(), side, zero,
             c.data<T>(), side);
    }
    return static_cast<float>(std::real(c.read<T>().back()));
}

// Whether the GPU can run the A100's kernels, which have every mode.
bool can_be_an_a100() {
    sheaf_device_info info{};
    info.struct_size = sizeof info;
    check(sheaf_device_query(0, &info));
    const char *built = nullptr;
    check(sheaf_build_info(SHEAF_BUILD_CUDA_ARCHITECTURES, &built));
    return (info.architecture == 80 || info.architecture == 90 || info.architecture == 100) &&
           std::string_view(built).find("PTX for 75") == std::string_view::npos;
}

#define SKIP_UNLESS_GPU_CAN_BE_AN_A100()                                                           \
    if (!can_be_an_a100())                                                                         \
    GTEST_SKIP() << "it needs code for sm_80 or later, and an A100's shared memory"

TEST(Settings, ChooseTheGemmArchitectureOnGpu) {
    SKIP_WITHOUT_GPU();
    SKIP_UNLESS_GPU_CAN_BE_AN_A100();
    for (const auto &[value, log] :
         {std::pair("sm_75", "kernel portable"), std::pair("8.0", "kernel multistage"),
          std::pair("compute_86", "kernel multistage"), std::pair("SM120", "kernel multistage")})
        IN_FRESH_PROCESS("SHEAF_GEMM_ARCH", value, log, [] {
            setenv("SHEAF_LOG", "info", 1);
            const GemmSite site = all_in(SHEAF_MEMORY_DEVICE, nullptr);
            check_random_gemms(site, 89, 100, small_gemm_in_any_mode);
            Random random(90);
            for (const GemmMode &mode : gemm_modes)
                ASSERT_TRUE(multiplies(large_gemm(random, mode), site, random));
            for (const sheaf_type type : gemm_types)
                ASSERT_TRUE(multiplies(large_gemm(random, {type, nullptr, SHEAF_MATH_PLAIN}), site,
                                       random));
        });
}

TEST(Settings, ChooseTheGemmMathOnGpu) {
    SKIP_WITHOUT_GPU();
    SKIP_UNLESS_GPU_CAN_BE_AN_A100();
    constexpr float plain = all_bits, split = 0x1.0028p0F, tf32 = 0x1.004p0F;
    for (const auto &[value, wanted, log] :
         {std::tuple("", plain, "kernel (pipelined|multistage),"),
          std::tuple("plain", plain, "kernel (pipelined|multistage),"),
          std::tuple(" Split", split, "kernel split"),
          std::tuple("emulated", split, "kernel split"), std::tuple("TF32", tf32, "kernel tf32")})
        IN_FRESH_PROCESS("SHEAF_GEMM_MATH", value, log, [&, wanted = wanted] {
            setenv("SHEAF_LOG", "info", 1);
            unsetenv("SHEAF_GEMM_ARCH"); // on some chips a mode gains nothing at this size
            EXPECT_EQ(after_a_product<float>({}), wanted);
            EXPECT_EQ(after_a_product<std::complex<float>>({}), wanted);
            EXPECT_EQ(after_a_product<float>(SHEAF_MATH_DEFAULT), wanted);
            EXPECT_EQ(after_a_product<float>(SHEAF_MATH_PLAIN), plain);
            EXPECT_EQ(after_a_product<double>(SHEAF_MATH_TF32), plain);
        });
}

TEST(Settings, ForceTheEmulatedGemmOnOperandsAnywhereOnGpu) {
    SKIP_WITHOUT_GPU();
    SKIP_UNLESS_GPU_CAN_BE_AN_A100();
    for (const sheaf_memory kind :
         {SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_PINNED, SHEAF_MEMORY_PAGEABLE})
        IN_FRESH_PROCESS("SHEAF_GEMM_KERNEL", "emulated", "dgemm of [^:]*: kernel emulated", [&] {
            setenv("SHEAF_LOG", "info", 1);
            unsetenv("SHEAF_GEMM_ARCH");
            const Queue queue = Queue::create(0);
            Random random(88);
            for (const sheaf_type type : {SHEAF_DOUBLE, SHEAF_COMPLEX_DOUBLE}) {
                const GemmMode mode{type, nullptr, SHEAF_MATH_EMULATED};
                check_random_gemms(all_in(kind, queue), 87, 30, [&](Random &sizes) {
                    const int64_t m = sizes.between(1, 90), n = sizes.between(1, 90),
                                  k = sizes.between(0, 200);
                    return mode.of(random_gemm(sizes, type, m, n, k, sizes.between(1, 3)));
                });
                GemmCase in_tiles = large_gemm(random, mode);
                in_tiles.workspace_bytes = 40 << 20;
                ASSERT_TRUE(multiplies(in_tiles, all_in(kind, queue), random));
            }
        });
}

TEST(Settings, AreNamedWhenASplitFindsTheGpuFull) {
    SKIP_WITHOUT_GPU();
    SKIP_UNLESS_GPU_MAY_BE_FILLED();
    SKIP_UNLESS_GPU_CAN_BE_AN_A100();
    IN_FRESH_PROCESS("SHEAF_GEMM_MATH", "split", "", [] {
        unsetenv("SHEAF_GEMM_ARCH");
        constexpr int64_t side = 4096;
        const std::vector<float> ones(side * side, 1);
        const Held a(ones, SHEAF_MEMORY_DEVICE), c(ones, SHEAF_MEMORY_DEVICE);
        const auto square = [&](int64_t size) {
            return sheaf_sgemm('N', 'N', size, size, size, 1, a.data<float>(), side,
                               a.data<float>(), side, 0, c.data<float>(), side, nullptr);
        };
        check(square(1));       // loads the kernels
        void *filler = nullptr; // it goes with the process
        for (const int64_t bytes : {1 << 30, 1 << 25})
            while (sheaf_alloc(bytes, SHEAF_MEMORY_DEVICE, 0, &filler) == SHEAF_SUCCESS) {
            }
        EXPECT_TRUE(refused(square(side), SHEAF_ERR_NO_MEMORY, "lower SHEAF_GEMM_WORKSPACE"));
        EXPECT_TRUE(c.read<float>() == ones);
    });
}

TEST(Settings, ForceThePortableGpuKernelOnEveryMode) {
    SKIP_WITHOUT_GPU();
    IN_FRESH_PROCESS("SHEAF_GEMM_KERNEL", "portable", "bgemm of 1[0-9x ]*: kernel portable", [] {
        setenv("SHEAF_LOG", "info", 1);
        const GemmSite site = all_in(SHEAF_MEMORY_DEVICE, nullptr);
        check_random_gemms(site, 95, 200, small_gemm_in_any_mode);
        Random random(96);
        for (const GemmMode &mode : gemm_modes)
            ASSERT_TRUE(multiplies(large_gemm(random, mode), site, random));
    });
}

} // namespace
} // namespace sheaf::test
