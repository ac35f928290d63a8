// The kernels' own code against the oracle, with no GPU.
#include "internal/emulator.hpp"
#include "support/divider.hpp"
#include "support/plans.hpp"
#include "support/scenario.hpp"

namespace sheaf::test {
namespace {

class Tiles : public testing::Test {
protected:
    Runner runner(bool general_only) {
        return [=, this](const sheaf_move &move) { return emulator_.run(move, general_only); };
    }

    // Under half of the random cases are too few to meet every kernel.
    void expect_every_kernel_ran(Emulator::Family family) {
        if (share_of(100) >= 50) {
            EXPECT_EQ(emulator_.never_ran(family), std::vector<std::string>());
        }
    }

    Emulator emulator_;
};

// The seeds are those of the tests on the GPU, so this also shows that they reach every kernel.
TEST_F(Tiles, MoveRandomTypes) {
    check_random_moves(on_host, runner(false), 1, 3000, false);
    check_random_moves(on_host, runner(false), 3, 500, false, true);
    check_transposes(on_host, runner(false));
    check_large_layouts(on_host, runner(false), 600, false);
    expect_every_kernel_ran(Emulator::Family::copies);
}

TEST_F(Tiles, AccumulateRandomTypes) {
    check_random_moves(on_host, runner(false), 2, 1000, true);
    check_random_moves(on_host, runner(false), 4, 500, true, true);
    check_large_layouts(on_host, runner(false), 600, true);
    check_all_arithmetic(on_host, runner(false), false);
    check_all_arithmetic(on_host, runner(true), false);
    expect_every_kernel_ran(Emulator::Family::arithmetic);
}

TEST_F(Tiles, RunRandomPlans) {
    check_random_plans(
        on_host, [this](std::span<const sheaf_move> moves) { return emulator_.run_plan(moves); }, 1,
        1000);
    EXPECT_GT(emulator_.with_cells, 0);
    EXPECT_GT(emulator_.with_sources, 0);
    for (const bool general_only : {false, true})
        check_random_plans(
            on_host,
            [&](std::span<const sheaf_move> moves) {
                sheaf_status worst = SHEAF_SUCCESS;
                for (const sheaf_move &move : moves)
                    worst = std::max(worst, emulator_.run(move, general_only));
                return worst;
            },
            2, general_only ? 200 : 2000);
    expect_every_kernel_ran(Emulator::Family::extended);
}

TEST_F(Tiles, OfTheGeneralKernelMoveEverything) {
    check_random_moves(on_host, runner(true), 5, 1000, false);
    check_random_moves(on_host, runner(true), 6, 200, false, true);
}

template <class Word>
void check_divisions() {
    constexpr int64_t largest = std::numeric_limits<std::make_signed_t<Word>>::max();
    Random random(1);
    for (int round = 0; round < 100000; ++round) {
        const int64_t scale = largest >> random.between(0, 8 * sizeof(Word) - 2);
        const auto divisor = static_cast<Word>(
            random.one_in(2) ? random.between(1, scale)
                             : std::max<int64_t>(scale / 2 + random.between(0, 2), 1) & largest);
        if (divisor == 0)
            continue;
        const Word top = Word{largest} / divisor * divisor;
        for (const Word dividend : {Word{0}, divisor - 1, divisor, top - 1, top, Word{largest},
                                    static_cast<Word>(random.between(1, largest))})
            ASSERT_EQ(Divider<Word>::by(divisor).quotient(dividend), dividend / divisor)
                << dividend << " / " << divisor;
    }
}

TEST(Divider, IsExactBelowTheTopBit) {
    check_divisions<uint32_t>();
    check_divisions<uint64_t>();
}

} // namespace
} // namespace sheaf::test
