// Bounds, the normal form, and the views of a type.
#include "support/place.hpp"
#include "support/random.hpp"

#include <malloc.h>

namespace sheaf::test {
namespace {

// Size, lb, extent, true lb, true extent.
Numbers measures(const Type &type) {
    return {type.size(), type.bounds().lb, type.bounds().extent, type.true_bounds().lb,
            type.true_bounds().extent};
}

std::string form(const Type &type) {
    const std::string text = type.describe();
    return text.substr(text.find('\n') + 1);
}

TEST(Bounds, OfRandomTypesAreTheStandards) {
    for (uint64_t seed = 0; seed < 4000; ++seed) {
        const Model made = Random(seed).type();
        const Bounds bounds = made.bounds(), data = made.true_bounds();
        ASSERT_EQ(measures(*made.type),
                  (Numbers{made.size(), bounds.lb, bounds.extent, data.lb, data.extent}))
            << made.text;
    }
}

TEST(Bounds, WithNegativeExtentsAndStrides) {
    EXPECT_EQ(measures(Type::contiguous(3, Type::resized(Type::contiguous(4, SHEAF_BYTE), 6, -9))),
              (Numbers{12, -12, 9, -18, 22}));
    EXPECT_EQ(measures(Type::vector(64, 1, -1, SHEAF_INT32)), (Numbers{256, -252, 256, -252, 256}));
}

TEST(Bounds, OfEmptyTypesAreZero) {
    const Numbers zeros(5), none;
    EXPECT_EQ(measures(Type::indexed({0}, {0}, SHEAF_INT32)), zeros);
    EXPECT_EQ(measures(Type::contiguous(0, SHEAF_INT32)), zeros);
    EXPECT_EQ(measures(Type::vector(0, 3, INT64_MAX, SHEAF_INT32)), zeros);
    EXPECT_EQ(measures(Type::hvector(3, 0, INT64_MAX, SHEAF_INT32)), zeros);
    EXPECT_EQ(measures(Type::indexed(none, none, SHEAF_INT32)), zeros);
    EXPECT_EQ(measures(Type::hindexed(none, none, SHEAF_INT32)), zeros);
    EXPECT_EQ(measures(Type::indexed_block(2, none, SHEAF_INT32)), zeros);
    EXPECT_EQ(measures(Type::hindexed_block(2, none, SHEAF_INT32)), zeros);
    EXPECT_EQ(measures(Type::structure(none, none, std::vector<sheaf_type>())), zeros);
    const Type empty = Type::contiguous(0, SHEAF_LONG_DOUBLE);
    EXPECT_EQ(measures(Type::structure({1, 1}, {8, -100}, {SHEAF_INT32, empty})),
              (Numbers{4, 8, 4, 8, 4}));
}

TEST(Bounds, OfEmptyTypesMayBeSet) {
    EXPECT_EQ(measures(Type::resized(Type::contiguous(0, SHEAF_INT32), 4, 12)),
              (Numbers{0, 4, 12, 0, 0}));
    EXPECT_EQ(measures(Type::subarray({8}, {0}, {0}, SHEAF_ORDER_C, SHEAF_INT32)),
              (Numbers{0, 0, 32, 0, 0}));
}

TEST(Bounds, ArePaddedUnlessTheyStick) {
    EXPECT_EQ(measures(Type::hvector(2, 1, 9, SHEAF_DOUBLE)), (Numbers{16, 0, 24, 0, 17}));
    const Type sticky = Type::resized(SHEAF_INT32, 0, 4);
    EXPECT_EQ(measures(Type::structure({1, 1}, {0, 16}, {sticky, SHEAF_DOUBLE})),
              (Numbers{12, 0, 4, 0, 24}));
    EXPECT_EQ(measures(Type::dup(SHEAF_SHORT_INT)), (Numbers{6, 0, 8, 0, 8}));
}

TEST(Bounds, PastThirtyTwoBitsAreExact) {
    constexpr int64_t large = INT32_MAX;
    EXPECT_EQ(measures(Type::vector(3, large, large, SHEAF_BYTE)),
              (Numbers{3 * large, 0, 3 * large, 0, 3 * large}));
    EXPECT_EQ(measures(Type::vector(2, 1, large + 2, SHEAF_BYTE)),
              (Numbers{2, 0, large + 3, 0, large + 3}));
}

TEST(NormalForm, IsTheSameHoweverALayoutIsSpelled) {
    const std::string expected = "at 0: [1] repeat 3 times, stride 160\n  [2] repeat 2 times, "
                                 "stride 40\n    run of 16 bytes\n";
    const Numbers offsets{0, 5, 20, 25, 40, 45};
    EXPECT_EQ(form(Type::subarray({3, 4, 5}, {3, 2, 2}, {0, 0, 0}, SHEAF_ORDER_C, SHEAF_DOUBLE)),
              expected);
    EXPECT_EQ(form(Type::hvector(3, 1, 160, Type::vector(2, 16, 40, SHEAF_BYTE))), expected);
    EXPECT_EQ(form(Type::strided({3, 1, 2, 4}, {160, 7, 40, 4}, SHEAF_FLOAT)), expected);
    EXPECT_EQ(form(Type::indexed_block(2, offsets, SHEAF_DOUBLE)), expected);
    EXPECT_EQ(form(Type::indexed(Numbers(6, 2), offsets, SHEAF_DOUBLE)), expected);
    EXPECT_EQ(
        form(Type::indexed_block(1, {0, 1, 5, 6, 20, 21, 25, 26, 40, 41, 45, 46}, SHEAF_DOUBLE)),
        expected);
}

TEST(NormalForm, ForgetsKindsAndFoldsRepeats) {
    EXPECT_EQ(form(Type::structure({1, 1}, {0, 8}, {SHEAF_DOUBLE, SHEAF_INT32})),
              "at 0: run of 12 bytes\n");
    EXPECT_EQ(form(Type::hvector(5, 1, 24, Type::vector(3, 1, 2, SHEAF_INT32))),
              "at 0: [1] repeat 15 times, stride 8\n  run of 4 bytes\n");
}

TEST(NormalForm, OfADeepTypeIsOneRun) {
    Type type = Type::contiguous(5, SHEAF_INT32);
    for (int level = 0; level < 26; ++level)
        type = level % 3 == 0   ? Type::vector(1, 1, 7, type)
               : level % 3 == 1 ? Type::resized(type, 0, 64)
                                : Type::structure({1}, {0}, {type});
    EXPECT_EQ(form(type), "at 0: run of 20 bytes\n");
}

TEST(NormalForm, OfVastTypesIsSmall) {
    const size_t before = mallinfo2().uordblks + mallinfo2().hblkhd;
    const Type sparse = Type::vector(int64_t{1} << 40, 1, 2, SHEAF_BYTE);
    Type twins = Type::dup(SHEAF_BYTE), uneven = Type::dup(SHEAF_BYTE);
    for (int level = 0; level < 40; ++level) {
        twins = Type::structure({1, 1}, {0, twins.bounds().extent + 1}, {twins, twins});
        const int64_t extent = uneven.bounds().extent;
        uneven =
            Type::structure({1, 1, 1}, {0, extent + 1, extent + 9}, {uneven, SHEAF_INT16, uneven});
    }
    EXPECT_LT(mallinfo2().uordblks + mallinfo2().hblkhd, before + 1000000);
    EXPECT_EQ(sparse.size(), int64_t{1} << 40);
    EXPECT_EQ(twins.size(), int64_t{1} << 40);
    EXPECT_EQ(uneven.size(), 3 * (int64_t{1} << 40) - 2);
    EXPECT_LT(uneven.describe().size() + uneven.serialize().size(), 1000000U);
    // The last byte is found without walking to it.
    for (const Type *type : std::initializer_list<const Type *>{&sparse, &twins, &uneven})
        EXPECT_EQ(type->segments(1, type->size() - 1, 1).at(0).offset,
                  type->true_bounds().extent - 1);
}

TEST(Segments, CoverAnyRangeOfRandomTypes) {
    for (uint64_t seed = 0; seed < 1500; ++seed) {
        Random random(seed);
        const Model made = random.type();
        const int64_t count = random.between(0, 3);
        const Numbers all = made.addresses(count);
        const int64_t offset = random.between(0, std::ssize(all)),
                      bytes = random.between(0, std::ssize(all) - offset);
        Numbers covered;
        for (const sheaf_segment &segment : made.type->segments(count, offset, bytes)) {
            ASSERT_GT(segment.bytes, 0) << made.text;
            for (int64_t byte = 0; byte < segment.bytes; ++byte)
                covered.push_back(segment.offset + byte);
        }
        ASSERT_EQ(covered, Numbers(all.begin() + offset, all.begin() + offset + bytes))
            << made.text;
    }
}

TEST(Segments, StopAtTheCapacity) {
    std::array<sheaf_segment, 2> two{};
    int64_t written = 0, covered = 0;
    check(sheaf_type_segments(Type::vector(9, 2, 3, SHEAF_INT32), 1, 5, 60, two.data(), 2, &written,
                              &covered));
    EXPECT_EQ((Numbers{written, covered, two[0].offset, two[0].bytes, two[1].offset, two[1].bytes}),
              (Numbers{2, 11, 5, 3, 12, 8}));
}

TEST(WholeElements, RoundsARangeDown) {
    const Type record =
        Type::structure({1, 2, 1}, {0, 8, 24}, {SHEAF_INT8, SHEAF_DOUBLE, SHEAF_SHORT_INT});
    const Numbers ends{0, 1, 9, 17, 23, 24, 32, 40, 46};
    for (int64_t bytes = 0; bytes <= 45; ++bytes) {
        int64_t whole = -1;
        check(sheaf_type_whole_elements(record, 2, 1, bytes, &whole));
        EXPECT_EQ(whole + 1, std::ranges::upper_bound(ends, bytes + 1)[-1]);
    }
    int64_t whole = -1;
    EXPECT_TRUE(refused(sheaf_type_whole_elements(record, 2, 2, 8, &whole), SHEAF_ERR_ARGUMENT,
                        "offset is 2, which is inside a SHEAF_DOUBLE"));
}

} // namespace
} // namespace sheaf::test
