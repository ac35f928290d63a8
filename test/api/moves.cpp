// Packs, unpacks, copies and arithmetic, on the host and on the GPU.
#include "support/scenario.hpp"

namespace sheaf::test {
namespace {

using namespace model;

class Moves : public AtPlace {
protected:
    void expect(const Scenario &scenario) {
        EXPECT_TRUE(holds(scenario, GetParam(), library_runner(queue_), random_));
    }

    void expect_both_ways(const Model &type, int64_t count = 1) {
        expect(Scenario::pack(type, count));
        expect(Scenario::unpack(type, count));
    }

    template <class T>
    [[nodiscard]] Held held(const std::vector<T> &contents) const {
        return {contents, GetParam().src};
    }

    Random random_{1};
    const Model int_ = basic(SHEAF_INT32), byte_ = basic(SHEAF_BYTE), double_ = basic(SHEAF_DOUBLE);
};
ON_HOST_AND_GPU(Moves);

TEST_P(Moves, OfRandomTypes) {
    check_random_moves(GetParam(), library_runner(queue_), 1, 3000, false);
}
TEST_P(Moves, OfRandomTypesWithArithmetic) {
    check_random_moves(GetParam(), library_runner(queue_), 2, 1000, true);
}
TEST_P(Moves, OfRandomIndexLists) {
    check_random_moves(GetParam(), library_runner(queue_), 3, 500, false, true);
}
TEST_P(Moves, OfRandomIndexListsWithArithmetic) {
    check_random_moves(GetParam(), library_runner(queue_), 4, 500, true, true);
}
TEST_P(Moves, WithEveryOpOnEveryKind) {
    check_all_arithmetic(GetParam(), library_runner(queue_));
}

TEST_P(Moves, WithNegativeExtentsAndStrides) {
    expect_both_ways(contiguous(3, resized(contiguous(4, byte_), 6, -9)), 2);
    const Held numbers = held(iota(64)), packed = held(Numbers(64));
    check(sheaf_pack(numbers.data<int64_t>() + 63, 1, Type::vector(64, 1, -1, SHEAF_INT64), 0, 512,
                     packed.data(), queue_));
    finish();
    EXPECT_TRUE(std::ranges::equal(packed.read<int64_t>(), iota(64) | std::views::reverse));
}

TEST_P(Moves, OfNothingNeedNoBuffers) {
    const Model empty = indexed({0}, {0}, int_);
    expect_both_ways(empty, 3);
    expect_both_ways(structure({1, 1}, {0, 64}, {int_, empty}), 3);
    EXPECT_EQ(sheaf_pack(nullptr, 5, empty, 0, 0, nullptr, queue_), SHEAF_SUCCESS);
    EXPECT_EQ(sheaf_unpack(nullptr, nullptr, 0, int_, 0, 0, SHEAF_SUM, queue_), SHEAF_SUCCESS);
}

TEST_P(Moves, OfATypeWhoseSizeEqualsItsExtentYetHasGaps) {
    const Held numbers = held(iota(12)), packed = held(Numbers(11));
    const Type type = Type::indexed({2, 2, 1, 3, 3}, {1, 2, 3, 5, 9}, SHEAF_INT64);
    ASSERT_EQ(type.size(), type.bounds().extent);
    check(sheaf_pack(numbers.data(), 1, type, 0, 88, packed.data(), queue_));
    finish();
    EXPECT_EQ(packed.read<int64_t>(), (Numbers{1, 2, 2, 3, 3, 5, 6, 7, 9, 10, 11}));
}

TEST_P(Moves, OfPaddedPairsAndLongDoubles) {
    expect_both_ways(basic(SHEAF_SHORT_INT), 100);
    expect(Scenario::unpack(basic(SHEAF_SHORT_INT), 100, SHEAF_MINLOC));
    expect_both_ways(vector(50, 2, 3, basic(SHEAF_LONG_DOUBLE)));
}

TEST_P(Moves, CompareUnsignedNumbersAsUnsigned) {
    const Held zeros = held(Numbers{0}), largest = held(Numbers{-1, -1});
    copy(zeros.data(), 1, SHEAF_UINT64, largest.data(), 1, SHEAF_UINT64, SHEAF_MIN, queue_);
    copy(zeros.data(), 8, SHEAF_UINT8, largest.data() + 8, 8, SHEAF_UINT8, SHEAF_MIN, queue_);
    finish();
    EXPECT_EQ(largest.read<int64_t>(), (Numbers{0, 0}));
}

TEST_P(Moves, InPiecesOfAnySizeGiveTheSameBytes) {
    const Model record = structure({4, 8}, {0, 24}, {int_, double_});
    const int64_t count = 1018, size = count * record.size();
    const Bytes image = random_.bytes(count * record.bounds().extent);
    Bytes expected;
    for (const int64_t address : record.addresses(count))
        expected.push_back(image[static_cast<size_t>(address)]);
    const Held src = held(image);
    for (const int64_t piece : {size, int64_t{37}, int64_t{80}, int64_t{1000}, int64_t{4099}}) {
        const Held packed = held(Bytes(expected.size()));
        for (int64_t offset = 0; offset < size; offset += piece)
            check(sheaf_pack(src.data(), count, record, offset, std::min(piece, size - offset),
                             packed.data() + offset, queue_));
        finish();
        EXPECT_TRUE(packed.read() == expected) << "pieces of " << piece;
    }
}

TEST_P(Moves, OfAShortMessageKeepTheTail) {
    const Held one = held(Numbers{5}), two = held(Numbers{6, 7});
    copy(one.data(), 1, SHEAF_INT64, two.data(), 2, SHEAF_INT64, SHEAF_REPLACE, queue_);
    finish();
    EXPECT_EQ(two.read<int64_t>(), (Numbers{5, 7}));
}

TEST_P(Moves, AtEveryMisalignment) {
    for (int64_t off = 1; off < 16; ++off)
        for (const int64_t run : {48, 2048})
            for (int which = 0; which < 4; ++which) {
                const Model rows = hvector(9, run, run + 32 + (which == 1 ? off : 0), byte_);
                const int64_t offset = which == 2 ? off : 0, bytes = rows.size() - offset;
                const SideCase layout{rows, 1, offset, which == 0 ? off : 0},
                    packed = SideCase::dense(bytes, which == 3 ? off : 0);
                expect({layout, packed, bytes});
                expect({packed, layout, bytes});
            }
}

TEST_P(Moves, OfRunsOfEveryShortLength) {
    for (int64_t run = 1; run < 600; run += run < 140 ? 1 : 23) {
        expect_both_ways(hvector(5, run, run + 3, byte_));
        expect_both_ways(hindexed_block(run, {0, 2 * run + 1, 5 * run}, byte_));
        expect_both_ways(hindexed({run, run + 1}, {0, run + 2}, byte_), 5);
    }
}

TEST_P(Moves, OfTheDeepestNests) {
    Model type = byte_;
    for (int depth = 0; depth < SHEAF_MAX_DEPTH; ++depth)
        type = depth % 32 == 0 ? hvector(2, 1, type.bounds().extent + 3, type)
                               : structure({1, 1}, {2, 0}, {type, byte_});
    expect_both_ways(type, 2);
}

TEST_P(Moves, OfAStructOfLargeMembersAtManyAlignments) {
    const Model fields =
        structure({1, 1, 30000, 1}, {-64, 200000, 300001, 400000},
                  {subarray({12, 40, 40}, {10, 30, 30}, {1, 2, 3}, SHEAF_ORDER_C, double_), byte_,
                   byte_, indexed_block(2, random_.numbers(900, 0, 9000), int_)});
    for (int64_t round = 0; round < 24; ++round) {
        SideCase layout{fields, 1, 0, round % 12},
            packed = SideCase::dense(fields.size() + round, round / 6 % 2 * 8);
        packed.offset = round % 5 == 0 ? round : 0;
        for (const Scenario &scenario :
             {Scenario{layout, packed, fields.size()}, Scenario{packed, layout, fields.size()}}) {
            expect(scenario);
            EXPECT_TRUE(holds(scenario, GetParam(), plan_runner(queue_, GetParam()), random_));
        }
    }
}

TEST_P(Moves, OfManyShortRunsIntoASparseArray) {
    for (const int64_t run : {1, 3, 4}) {
        const int64_t count = 1100000 / run;
        const Held packed = held(iota(count * run)),
                   array = held(Numbers(static_cast<size_t>(count) * 8, -1));
        check(sheaf_unpack(packed.data(), array.data(), 1, Type::vector(count, run, 8, SHEAF_INT64),
                           0, 8 * count * run, SHEAF_REPLACE, queue_));
        finish();
        Numbers expected = iota(count * 8);
        for (int64_t &cell : expected)
            cell = cell % 8 < run ? cell / 8 * run + cell % 8 : -1;
        EXPECT_TRUE(array.read<int64_t>() == expected) << "runs of " << run;
    }
}

TEST_P(Moves, OfPermutationsRaggedListsAndShares) {
    check_large_layouts(GetParam(), library_runner(queue_), 600, false);
    check_large_layouts(GetParam(), library_runner(queue_), 600, true);
}

TEST_P(Moves, Transpose) {
    check_transposes(GetParam(), library_runner(queue_));
}

TEST_P(Moves, FromAnArrayOfStructsToAStructOfArrays) {
    constexpr int64_t n = 1500;
    const Model atom = structure({3, 1}, {0, 24}, {double_, int_});
    std::vector<Model> fields;
    Numbers offsets;
    for (int64_t index = 0; index < n; ++index) {
        offsets.insert(offsets.end(), {8 * index, 24 * n + 4 * index});
        fields.insert(fields.end(), {vector(3, 1, n, double_), int_});
    }
    const Model arrays = structure(Numbers(2 * n, 1), offsets, fields);
    for (const sheaf_op op : {SHEAF_REPLACE, SHEAF_SUM})
        expect({{atom, n}, {arrays}, arrays.size(), op, true});
}

TEST_P(Moves, FillPeriodicGhostsWithinOneArray) {
    constexpr int64_t side = 10;
    Numbers expected = iota(side * side);
    const Held field = held(expected);
    const auto column = [](int64_t x) {
        return Type::subarray({side, side}, {side, 1}, {0, x}, SHEAF_ORDER_C, SHEAF_INT64);
    };
    copy(field.data(), 1, column(side - 2), field.data(), 1, column(0), SHEAF_REPLACE, queue_);
    for (size_t row = 0; row < side; ++row)
        expected[row * side] = expected[row * side + side - 2];
    finish();
    EXPECT_EQ(field.read<int64_t>(), expected);
}

TEST_P(Moves, ReachAbsoluteAddressesInSeveralAllocations) {
    const std::array parts{held(Numbers{1, 2}), held(Numbers(300000, 3)), held(Numbers{4, 5, 6})};
    const auto at = [&](size_t part) { return reinterpret_cast<int64_t>(parts.at(part).data()); };
    const Type all =
        Type::structure({2, 1, 3}, {at(0), at(1), at(2)}, {SHEAF_INT64, SHEAF_INT64, SHEAF_INT64});
    const Held packed = held(Numbers(6));
    check(sheaf_pack(nullptr, 1, all, 0, 48, packed.data(), queue_));
    check(sheaf_unpack(packed.data(), nullptr, 1, all, 0, 48, SHEAF_SUM, queue_));
    finish();
    EXPECT_EQ(packed.read<int64_t>(), (Numbers{1, 2, 3, 4, 5, 6}));
    EXPECT_EQ(parts[2].read<int64_t>(), (Numbers{8, 10, 12}));
}

TEST_P(Moves, OfTheBeginningOfAVastTypeTouchOnlyThat) {
    const Held numbers = held(iota(7)), packed = held(Numbers(4));
    check(sheaf_pack(numbers.data(), 1, Type::vector(int64_t{1} << 40, 1, 2, SHEAF_INT64), 0, 32,
                     packed.data(), queue_));
    finish();
    EXPECT_EQ(packed.read<int64_t>(), (Numbers{0, 2, 4, 6}));
}

TEST_P(Moves, ApplyRepeatedTargetsInOrder) {
    Scenario one_target = Scenario::unpack(vector(3000, 1, 0, basic(SHEAF_FLOAT)), 1, SHEAF_SUM);
    Scenario listed = Scenario::unpack(contiguous(3, double_), 5000, SHEAF_SUM);
    listed.dst.indices = {random_.numbers(5000, 0, 999), 1000};
    for (Scenario *scenario : {&one_target, &listed}) {
        scenario->drawn_elements = true;
        expect(*scenario);
    }
    // In floats, 2^24 + 1 + 1 is 2^24, and 1 + 1 + 2^24 is not.
    const Held terms = held(std::vector{0x1p24F, 1.0F, 1.0F, 1.0F, 1.0F, 0x1p24F}),
               sums = held(std::vector{0.0F, 0.0F});
    copy(terms.data(), 6, SHEAF_FLOAT, sums.data(), 1, Type::strided({2, 3}, {4, 0}, SHEAF_FLOAT),
         SHEAF_SUM, queue_);
    finish();
    EXPECT_EQ(sums.read<float>(), (std::vector{0x1p24F, 0x1p24F + 2}));
}

TEST_P(Moves, AllowAnOpOnTheMembersThatSuitIt) {
    const Model mixed = structure({2, 1}, {0, 16}, {int_, basic(SHEAF_LONG_DOUBLE)});
    expect({SideCase::dense(8), {mixed}, 8, SHEAF_BXOR});
    expect({SideCase::dense(72), {mixed, 3}, 72, SHEAF_SUM, true});
}

TEST_P(Moves, ReportABadIndexOnce) {
    const Held values = held(Numbers{10, 11, 12}), packed = held(Numbers(3)),
               indices = held(Numbers{2, 3, 0});
    const sheaf_indices list = make_indices(indices.data<int64_t>(), 3);
    sheaf_move move = make_move(values.data(), 3, SHEAF_INT64, packed.data(), 3, SHEAF_INT64);
    move.src_indices = &list;
    run(move, queue_);
    EXPECT_TRUE(refused(sheaf_queue_wait(queue_), SHEAF_ERR_ARGUMENT, "an index list held 3"));
    EXPECT_EQ(sheaf_queue_wait(queue_), SHEAF_SUCCESS);
    EXPECT_EQ(packed.read<int64_t>(), (Numbers{12, 0, 10}));
    EXPECT_TRUE(
        refused(sheaf_move_run(&move, nullptr), SHEAF_ERR_ARGUMENT, "an index list held 3"));
}

TEST_P(Moves, OfAnEmptyListNeedNoBuffer) {
    const Held packed = held(Numbers{1, 2}), indices = held(Numbers{0, 0, 0});
    const sheaf_indices list =
        make_indices(indices.data<int64_t>(), 0, indices.data<int64_t>() + 2);
    for (const sheaf_op op : {SHEAF_REPLACE, SHEAF_SUM}) {
        sheaf_move move = make_move(packed.data(), 2, SHEAF_INT64, nullptr, 2, SHEAF_INT64, op);
        move.dst_indices = &list;
        run(move, queue_);
        EXPECT_EQ(sheaf_queue_wait(queue_), SHEAF_SUCCESS);
    }
}

} // namespace
} // namespace sheaf::test
