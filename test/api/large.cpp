// Sizes and offsets past 32 bits.

#include "support/random.hpp"
#include "support/vast.hpp"

namespace sheaf::test {
namespace {

class Large : public AtPlace {
protected:
    // Packs a window of the packed bytes, whose byte p lies at address(p).
    void expect_window(const Vast &src, const Type &type, int64_t offset, int64_t bytes,
                       const std::function<int64_t(int64_t)> &address) {
        const Held packed(Bytes(static_cast<size_t>(bytes)), GetParam().dst);
        check(sheaf_pack(src.data(), 1, type, offset, bytes, packed.data(), queue_));
        finish();
        Bytes expected;
        for (int64_t position = offset; position < offset + bytes; ++position)
            expected.push_back(pattern_[static_cast<size_t>(address(position) % Vast::period)]);
        EXPECT_TRUE(packed.read() == expected) << type.describe() << "from " << offset;
    }

    const Bytes pattern_ = Random(1).bytes(Vast::period);
};
ON_HOST_AND_GPU(Large);

TEST_P(Large, OffsetsAndStrides) {
    constexpr int64_t two_31 = int64_t{1} << 31;
    const Vast src(3 * two_31 + 8, pattern_, GetParam().src);
    for (const int64_t offset : {two_31 - 99, 2 * two_31 - 4096, 3 * (two_31 - 1) - 10000})
        expect_window(src, Type::vector(3, two_31 - 1, two_31 - 1, SHEAF_BYTE), offset, 10000,
                      [](int64_t p) { return p; });
    expect_window(src, Type::vector(3, 5, two_31 + 1, SHEAF_BYTE), 0, 15,
                  [](int64_t p) { return p / 5 * (two_31 + 1) + p % 5; });
    expect_window(src, Type::vector(two_31 * 3 / 7, 6, 7, SHEAF_BYTE), 2 * two_31 + 1, 9999,
                  [](int64_t p) { return p / 6 * 7 + p % 6; });
    const Numbers places{5 * two_31 / 2, 0, two_31 + 8};
    expect_window(src, Type::hindexed_block(8, places, SHEAF_BYTE), 0, 24,
                  [&](int64_t p) { return places.at(static_cast<size_t>(p / 8)) + p % 8; });
    expect_window(
        src, Type::hindexed({2 * two_31 + 3, 50}, {1, places[0]}, SHEAF_BYTE), 2 * two_31 - 50, 103,
        [&](int64_t p) { return p < 2 * two_31 + 3 ? p + 1 : p - 2 * two_31 - 3 + places[0]; });
}

TEST_P(Large, SumsIntoTargetsFarApart) {
    constexpr int64_t far = (int64_t{1} << 32) + 1;
    const Vast targets(far + 1, Bytes(Vast::period), GetParam().dst);
    const Held terms(std::vector<int8_t>{1, 2, 4, 8, 16}, GetParam().src),
        sums(std::vector<int8_t>{0, 0, 0}, GetParam().src);
    copy(terms.data(), 5, SHEAF_INT8, targets.data(), 1,
         Type::hindexed_block(1, {far, 0, 1, far, 0}, SHEAF_INT8), SHEAF_SUM, queue_);
    check(sheaf_pack(targets.data(), 1, Type::hindexed_block(1, {0, 1, far}, SHEAF_INT8), 0, 3,
                     sums.data(), queue_));
    finish();
    EXPECT_EQ(sums.read<int8_t>(), (std::vector<int8_t>{18, 4, 9}));
}

} // namespace
} // namespace sheaf::test
