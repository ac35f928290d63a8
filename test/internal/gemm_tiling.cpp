// Host operands of any size are cut into tiles that fit the workspace.
#include "gemm/tiling.hpp"

#include <gtest/gtest.h>

#include <random>

namespace sheaf {
namespace {

Product sized(Precision precision, int64_t m, int64_t n, int64_t k, int64_t batch) {
    const auto matrix = [&](int64_t rows, int64_t columns) {
        return Matrix{nullptr, {rows, 0}, {columns, 0}, {batch, 0}};
    };
    return {precision, matrix(m, k), matrix(k, n), matrix(m, n), 1, 0};
}

TEST(GemmTiling, FitsEveryWorkspace) {
    std::mt19937_64 random(71);
    const auto up_to = [&](unsigned bits) {
        const uint64_t limit = uint64_t{1} << random() % bits;
        return static_cast<int64_t>(random() % limit) + 1;
    };
    for (int round = 0; round < 20000; ++round) {
        const unsigned bits = round % 4 == 0 ? 58 : 20;
        Product product{sized(static_cast<Precision>(round / 4 % 4), up_to(bits), up_to(bits),
                              up_to(bits), up_to(bits))};
        if (product.precision == Precision::s && random() % 2 == 0)
            product.input_precision = Precision::h;
        if (real_bytes(product.precision) == sizeof(double) && round % 3 == 0)
            product.math = Math::emulated;
        const uint64_t mask = random() % 7 + 1;
        const Streamed travel{(mask & 1) != 0, (mask & 2) != 0, (mask & 4) != 0};
        const int64_t workspace = (64 << 10) + up_to(round % 8 == 0 ? 63 : 36);
        const Tiling tiling = tile(product, travel, workspace);
        ASSERT_GT(tiling.bytes(), 0) << round;
        ASSERT_LE(tiling.bytes(), workspace) << round;
        ASSERT_GT(std::min({tiling.rows, tiling.strip_columns, tiling.panel_k, tiling.matrices}),
                  0);
        const int64_t each = tiling.matrices * element_bytes(product.precision);
        const int64_t input = tiling.matrices * element_bytes(product.input_precision);
        ASSERT_TRUE(!travel.a || tiling.a.slot_bytes >= tiling.rows * tiling.panel_k * input);
        ASSERT_TRUE(!travel.b ||
                    tiling.b.slot_bytes >= tiling.panel_k * tiling.strip_columns * input);
        ASSERT_TRUE(!travel.c ||
                    (tiling.c.slot_bytes >= tiling.rows * tiling.strip_columns * each &&
                     tiling.c.slots * tiling.strip_columns >= tiling.columns));
    }
}

TEST(GemmTiling, GivesTheRoomToTheBlockOfC) {
    const Tiling tiling =
        tile(sized(Precision::d, 16384, 16384, 16384, 1), {true, true, true}, 1 << 30);
    EXPECT_EQ(tiling.rows, 8192);
    EXPECT_EQ(tiling.columns, 8192);
    EXPECT_GE(tiling.panel_k, 1024);
}

} // namespace
} // namespace sheaf
