// Which description a GPU gets, and what the cost model makes of it.
#include "backend/cuda/gemm/architectures.hpp"
#include "backend/cuda/gemm/launch.hpp"
#include "backend/cuda/gemm/sm80/converted.hpp"
#include "support/error.hpp"

#include "internal/product.hpp"

namespace sheaf::test {
namespace {

using namespace cuda::gemm;

constexpr ReportedLimits like_hopper{227 << 10, 2};
constexpr cuda::Code from_a_login_node{"75 80 90 100 120", "80", 13000};

// The lists are config.h's, for the --with-cuda-sm in each comment.
TEST(GemmArchitectures, HaveOnlyKernelsWithBodies) {
    using enum Generation;
    struct Build {
        std::string_view machine_code, ptx;
        Generation on_hopper, with_forced_jit;
    };
    for (const Build &build : {Build{"90", "", sm90, portable},          // 90 or 90a
                               Build{"75 80 90", "80", sm90, sm80},      // 75,80+PTX,90
                               Build{"75", "75", portable, portable},    // 75+PTX
                               Build{"75 90", "75", sm90, portable},     // 75+PTX,90
                               Build{"75 80", "75", portable, portable}, // 75+PTX,80
                               Build{"80", "80", sm80, sm80},            // 80+PTX
                               Build{"90", "90", sm90, sm80},            // 90+PTX, by nvcc
                               Build{"80 90", "80", sm90, sm80},         // 90+PTX, by clang
                               Build{"90", "90a", sm90, sm90},           // 90a+PTX
                               Build{"90", "90 90a", sm90, sm80},        // 90+PTX,90a+PTX
                               Build{"89 100", "89", sm80, sm80}})       // 89+PTX,100
        for (const bool forced : {false, true}) {
            SCOPED_TRACE(testing::Message() << build.machine_code << " and PTX " << build.ptx
                                            << ", forced " << forced);
            const auto generation_on = [&](int capability) {
                return architecture_for({build.machine_code, build.ptx, 13000},
                                        {capability, 13000, forced}, like_hopper)
                    .generation;
            };
            EXPECT_EQ(generation_on(90), forced ? build.with_forced_jit : build.on_hopper);
            EXPECT_EQ(generation_on(75), portable);
            for (const int other : {80, 89, 100, 120})
                EXPECT_NE(generation_on(other), sm90);
        }
}

TEST(GemmArchitectures, AreTheChipsOwnOrTheNearestThatFits) {
    struct Chip {
        int capability, shared_kibibytes, fp32_per_fp64, wanted;
    };
    for (const Chip &chip :
         {Chip{75, 64, 32, 75}, Chip{80, 163, 2, 80}, Chip{86, 99, 64, 86}, Chip{89, 99, 64, 89},
          Chip{90, 227, 2, 90}, Chip{100, 227, 2, 100}, Chip{120, 99, 64, 120},
          Chip{87, 163, 64, 86}, Chip{103, 227, 64, 89}, Chip{110, 227, 64, 120},
          Chip{121, 99, 64, 120}, Chip{130, 300, 2, 100}, Chip{130, 200, 2, 80},
          Chip{130, 64, 64, 75}, Chip{130, 48, 64, 0}})
        EXPECT_EQ(architecture_for(from_a_login_node, {chip.capability, 13000},
                                   {chip.shared_kibibytes << 10, chip.fp32_per_fp64})
                      .capability,
                  chip.wanted)
            << chip.capability;
}

TEST(GemmArchitectures, AreAnotherChipsOnlyWhereThatCanRun) {
    for (const int wanted : {75, 80, 86, 89, 90, 100, 120})
        EXPECT_EQ(architecture_for(from_a_login_node, {90, 13000}, like_hopper, wanted).capability,
                  wanted);
    EXPECT_THROW(architecture_for(from_a_login_node, {100, 13000}, like_hopper, 90), Failure);
    EXPECT_THROW(architecture_for(from_a_login_node, {86, 13000}, {99 << 10, 64}, 80), Failure);
    EXPECT_THROW(architecture_for({"75", "75", 13000}, {90, 13000}, like_hopper, 86), Failure);
}

// The driver keeps 1 KiB of the SM for each block.
TEST(GemmArchitectures, KeepAmperesBlocksWithinTheSmallestSm) {
    const auto check_all = [](std::span<const GemmKernel> kernels, std::span<const Tile> tiles) {
        ASSERT_EQ(kernels.size(), tiles.size());
        for (size_t index = 0; index < tiles.size(); ++index)
            EXPECT_LE(tiles[index].blocks * (kernels[index].shared_bytes + 1024),
                      sm86_architecture.shared_bytes + 1024);
    };
    using enum Precision;
    for (const Precision input : {s, d, c, z, h, b})
        for (const Family family : {Family::pipelined, Family::mma})
            check_all(kernels_for(sm86_architecture, input).of_family[static_cast<size_t>(family)],
                      sm86_architecture.tiles(family, input));
    for (const mixed::Format format : {mixed::Format::tf32, mixed::Format::split})
        check_all(sm80::converted_kernels(format), sm80::tiles_of(format, s));
}

GemmLaunch cube_of_doubles(int64_t side, const Architecture &architecture) {
    const Matrix matrix{nullptr, {side, 8}, {side, 8 * side}, {1, 0}};
    return in_one_launch({Precision::d, matrix, matrix, matrix, 1, 0}, {&architecture, 100});
}

TEST(GemmArchitectures, GiveTimesNearTheirFp64Peak) {
    for (const Architecture *chip : {&sm80_architecture, &sm86_architecture, &sm89_architecture,
                                     &sm100_architecture, &sm120_architecture}) {
        const double at_peak =
            0x1p36 / (100 * chip->rates.megahertz * chip->rates.throughput.fp64_mma);
        const double predicted = cube_of_doubles(4096, *chip).config.microseconds;
        EXPECT_TRUE(predicted > at_peak && predicted < 1.25 * at_peak)
            << chip->capability << ": " << predicted / at_peak;
    }
}

// Where arithmetic is all that counts, padding and idle SMs cost more than small tiles do.
TEST(GemmArchitectures, WithLittleFp64TakeSmallerTiles) {
    const auto area = [](const Architecture &chip) {
        int of_all = 0;
        for (int64_t side = 300; side < 5000; side += 100) {
            const Tile tile = cube_of_doubles(side, chip).tile();
            of_all += tile.rows * tile.columns;
        }
        return of_all;
    };
    EXPECT_LT(area(sm86_architecture), area(sm80_architecture));
}

} // namespace
} // namespace sheaf::test
