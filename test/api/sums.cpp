// Arithmetic whose targets repeat, and lists that are constant, implied or rebound.
#include "support/plans.hpp"

#include <cmath>

namespace sheaf::test {
namespace {

using Sums = AtPlace;
ON_HOST_AND_GPU(Sums);

TEST_P(Sums, RandomPlansEqualTheSerialReference) {
    check_random_plans(GetParam(), library_plan_runner(queue_), 61, 600);
}

TEST_P(Sums, RandomPlansEqualItMoveByMove) {
    check_random_plans(GetParam(), move_by_move_runner(queue_), 62, 200);
}

TEST_P(Sums, ATargetMayRepeatAHundredThousandTimes) {
    enum class Way : uint8_t { constant, sorted, unordered };
    constexpr int64_t targets = 3, total = 100000 * targets;
    const Numbers picks = Random(1).numbers(total, 0, targets - 1);
    const Held held_picks(picks, GetParam().dst);
    for (const Way way : {Way::constant, Way::sorted, Way::unordered}) {
        std::vector<float> terms, wanted(targets);
        for (const double term : uneven_reals(total, 2))
            terms.push_back(static_cast<float>(way == Way::unordered ? std::floor(term) : term));
        const Held src(terms, GetParam().src), dst(wanted, GetParam().dst);
        for (size_t index = 0; index < terms.size(); ++index)
            wanted[static_cast<size_t>(picks[index])] += terms[index];
        sheaf_indices list = make_indices(held_picks.data<int64_t>(), targets);
        list.constant = way == Way::constant ? 1 : 0;
        sheaf_move move =
            make_move(src.data(), total, SHEAF_FLOAT, dst.data(), total, SHEAF_FLOAT, SHEAF_SUM);
        move.dst_indices = &list;
        move.flags = way == Way::unordered ? SHEAF_MOVE_UNORDERED : 0;
        EXPECT_EQ(library_plan_runner(queue_)({&move, 1}), SHEAF_SUCCESS);
        EXPECT_EQ(dst.read<float>(), wanted) << static_cast<int>(way);
    }
}

// The two blocks of the struct reach the same targets at different speeds, so which of them comes
// first changes along the way.
TEST_P(Sums, BlocksThatOvertakeEachOtherKeepThePackedOrder) {
    constexpr int64_t copies = 8, each = 101;
    const Type column = Type::vector(each - 1, 1, 4, SHEAF_DOUBLE);
    for (const int64_t lone : Numbers{16, 17, 200}) {
        const Type both =
            Type::resized(Type::structure({1, 1}, {0, 8 * lone}, {column, SHEAF_DOUBLE}), 0, 8);
        const std::vector<double> terms = uneven_reals(copies * each, 3);
        std::vector<double> wanted = uneven_reals(4 * each + copies, 4);
        const Held src(terms, GetParam().src), dst(wanted, GetParam().dst);
        for (int64_t at = 0; at < copies * each; ++at)
            wanted[static_cast<size_t>(at / each +
                                       (at % each == each - 1 ? lone : at % each * 4))] +=
                terms[static_cast<size_t>(at)];
        const sheaf_move move =
            make_move(src.data(), copies * each, SHEAF_DOUBLE, dst.data(), copies, both, SHEAF_SUM);
        EXPECT_EQ(library_plan_runner(queue_)({&move, 1}), SHEAF_SUCCESS);
        EXPECT_EQ(dst.read<double>(), wanted) << lone;
    }
}

TEST_P(Sums, PackedTargetsMayBeginInsideThoseOfAnotherMove) {
    const Bytes terms = stored_as(SHEAF_DOUBLE, uneven_reals(100, 5));
    for (const size_t offset : {size_t{1}, size_t{4}, size_t{8}}) {
        Bytes wanted = stored_as(SHEAF_DOUBLE, uneven_reals(100, 6));
        const Held src(terms, GetParam().src), dst(wanted, GetParam().dst);
        for (const size_t start : {size_t{0}, offset})
            for (size_t at = 0; start + at + 8 <= wanted.size(); at += 8)
                reference_combine(facts_of(SHEAF_DOUBLE), SHEAF_SUM, &wanted[start + at],
                                  &terms[at]);
        std::array moves{
            make_move(src.data(), 100, SHEAF_DOUBLE, dst.data(), 100, SHEAF_DOUBLE, SHEAF_SUM),
            make_move(src.data(), 99, SHEAF_DOUBLE, dst.data(), 800, SHEAF_PACKED, SHEAF_SUM)};
        moves[1].dst_offset = static_cast<int64_t>(offset);
        EXPECT_EQ(library_plan_runner(queue_)(moves), SHEAF_SUCCESS);
        EXPECT_TRUE(
            same_reals(load_reals(SHEAF_DOUBLE, dst.read()), load_reals(SHEAF_DOUBLE, wanted)))
            << offset;
    }
}

// Atomics on the bits of floats go wrong on just these values.
TEST_P(Sums, MinAndMaxKeepNansAndOrderZeros) {
    const std::vector<double> odd{NAN, -NAN, 0.0, -0.0, 1, -1, HUGE_VAL, -HUGE_VAL};
    std::vector<double> before, terms(2 * 512);
    Numbers picks = iota(2 * 512);
    for (size_t target = 0; target < 512; ++target) {
        before.push_back(odd[target % 8]);
        terms[target] = odd[target / 8 % 8];
        terms[target + 512] = odd[target / 64];
        picks[target + 512] -= 512;
    }
    const Held held_picks(picks, GetParam().dst);
    const sheaf_indices list = make_indices(held_picks.data<int64_t>(), 512);
    for (sheaf_type kind : std::span(transform_kinds()).first(4))
        for (const sheaf_op op : {SHEAF_MIN, SHEAF_MAX}) {
            const Bytes sources = stored_as(kind, terms);
            Bytes wanted = stored_as(kind, before);
            const Held src(sources, GetParam().src), dst(wanted, GetParam().dst);
            for (size_t at = 0; at < sources.size(); at += sources.size() / terms.size())
                reference_combine(facts_of(kind), op, &wanted[at % wanted.size()], &sources[at]);
            sheaf_move move = make_move(src.data(), 1024, kind, dst.data(), 1024, kind, op);
            move.dst_indices = &list;
            for (const PlanRunner &runner :
                 {library_plan_runner(queue_), move_by_move_runner(queue_)}) {
                dst.write(stored_as(kind, before));
                EXPECT_EQ(runner({&move, 1}), SHEAF_SUCCESS);
                EXPECT_TRUE(same_reals(load_reals(kind, dst.read()), load_reals(kind, wanted)))
                    << facts_of(kind).name << ", op " << op;
            }
        }
}

// The atomic add of floats would flush these. Their sums are exact in any order.
TEST_P(Sums, InAnyOrderKeepSubnormalsAndTheSignsOfZeros) {
    const std::vector<float> odd{0.0F, -0.0F, 0x1p-140F, -0x1p-140F};
    std::vector<float> before, wanted, terms(2 * 64);
    Numbers picks = iota(2 * 64);
    for (size_t target = 0; target < 64; ++target) {
        before.push_back(odd[target % 4]);
        terms[target] = odd[target / 4 % 4];
        terms[target + 64] = odd[target / 16];
        picks[target + 64] -= 64;
        wanted.push_back(before.back() + terms[target] + terms[target + 64]);
    }
    const Held src(terms, GetParam().src), dst(before, GetParam().dst),
        held_picks(picks, GetParam().dst);
    const sheaf_indices list = make_indices(held_picks.data<int64_t>(), 64);
    sheaf_move move =
        make_move(src.data(), 128, SHEAF_FLOAT, dst.data(), 128, SHEAF_FLOAT, SHEAF_SUM);
    move.dst_indices = &list;
    move.flags = SHEAF_MOVE_UNORDERED;
    EXPECT_EQ(move_by_move_runner(queue_)({&move, 1}), SHEAF_SUCCESS);
    EXPECT_EQ(dst.read<uint32_t>(), Held(wanted, SHEAF_MEMORY_PAGEABLE).read<uint32_t>());
}

TEST_P(Sums, TheCountAndFirstOfAConstantListAreReadAtEachRun) {
    const std::vector<double> terms{1, 2, 4, 8};
    const Held src(terms, GetParam().src), dst(std::vector<double>(4), GetParam().dst),
        picks(Numbers{1, 0, 1, 1}, GetParam().dst), state(Numbers{0, 0}, GetParam().dst);
    sheaf_indices list = make_indices(picks.data<int64_t>(), 4, state.data<int64_t>());
    list.constant = 1;
    sheaf_move move =
        make_move(src.data(), 4, SHEAF_DOUBLE, dst.data(), 4, SHEAF_DOUBLE, SHEAF_SUM);
    move.dst_indices = &list;
    const Plan fixed = Plan::create({move, move}, queue_);
    list.first = state.data<int64_t>() + 1;
    const Plan moving = Plan::create({move, move}, queue_);
    const auto after = [&](const Plan &plan, int64_t used, int64_t first) {
        dst.write(std::vector<double>(4));
        state.write(Numbers{used, first});
        plan.run(queue_);
        finish();
        return dst.read<double>();
    };
    EXPECT_EQ(after(fixed, 4, 0), (std::vector<double>{4, 26, 0, 0}));
    EXPECT_EQ(after(fixed, 1, 0), (std::vector<double>{0, 2, 0, 0}));
    EXPECT_EQ(after(moving, 3, 2), (std::vector<double>{0, 0, 4, 10}));
    EXPECT_EQ(after(moving, 4, 1), (std::vector<double>{0, 4, 26, 0}));
}

TEST_P(Sums, ARebindReplacesListsAndBounds) {
    using Doubles = std::vector<double>;
    using Lists = std::vector<const sheaf_indices *>;
    const Held src(Doubles{1, 2, 4}, GetParam().src), small(Doubles(2), GetParam().dst),
        large(Doubles(5), GetParam().dst), picks(Numbers{1, 0, 1}, GetParam().dst),
        others(std::vector<int32_t>{4, 4, 2}, GetParam().dst);
    sheaf_indices list = make_indices(picks.data<int64_t>(), 2),
                  other = make_indices(others.data<int32_t>(), 5);
    list.constant = other.constant = 1;
    sheaf_move move =
        make_move(src.data(), 3, SHEAF_DOUBLE, small.data(), 3, SHEAF_DOUBLE, SHEAF_SUM);
    move.dst_indices = &list;
    const Plan plan = Plan::create({move, move}, queue_);
    const auto sums_in = [&](const Held &dst) {
        dst.write(Doubles(dst.read<double>().size()));
        plan.run(queue_);
        finish();
        return dst.read<double>();
    };
    const auto rebind = [&](const Held &dst, const Lists &src_lists, const Lists &dst_lists) {
        const std::array<void *, 2> buffers{dst.data(), dst.data()};
        return sheaf_plan_rebind_with(plan, 2, nullptr, buffers.data(),
                                      src_lists.empty() ? nullptr : src_lists.data(),
                                      dst_lists.data(), queue_);
    };
    EXPECT_EQ(sums_in(small), (Doubles{4, 10}));

    // The plan remembers this binding, with the old values.
    picks.write(Numbers{0, 0, 1});
    EXPECT_EQ(rebind(small, {}, {&list, &list}), SHEAF_SUCCESS);
    EXPECT_EQ(sums_in(small), (Doubles{6, 8}));

    EXPECT_EQ(rebind(large, {}, {nullptr, &other}), SHEAF_SUCCESS);
    EXPECT_EQ(sums_in(large), (Doubles{3, 4, 4, 0, 3}));

    EXPECT_EQ(rebind(small, {&list, nullptr}, {&list, &list}), SHEAF_ERR_ARGUMENT);
    other.bound = -1;
    EXPECT_TRUE(refused(rebind(small, {}, {&list, &other}), SHEAF_ERR_ARGUMENT, "bound is -1"));
    EXPECT_EQ(sums_in(large), (Doubles{3, 4, 4, 0, 3}));

    other.bound = 3;
    plan.rebind(std::vector<const void *>(), std::vector<void *>(), Lists(), Lists{&other, &other},
                queue_);
    large.write(Doubles(5));
    plan.run(queue_);
    EXPECT_EQ(sheaf_queue_wait(queue_), SHEAF_ERR_ARGUMENT);
    EXPECT_EQ(large.read<double>(), (Doubles{0, 0, 8, 0, 0}));
}

TEST_P(Sums, ASmallCountMovesLittleOfALargeCapacity) {
    constexpr int64_t capacity = 1 << 20;
    Numbers wanted(capacity, 1);
    const Held src(iota(capacity), GetParam().src), dst(wanted, GetParam().dst),
        state(Numbers{0, 0, 0}, GetParam().dst);
    const int64_t *const numbers = state.data<int64_t>();
    const sheaf_indices from = make_range(numbers + 1, capacity, numbers),
                        to = make_range(numbers + 2, capacity);
    sheaf_move move =
        make_move(src.data(), capacity, SHEAF_INT64, dst.data(), capacity, SHEAF_INT64, SHEAF_SUM);
    move.src_indices = &from;
    move.dst_indices = &to;
    const Plan plan = Plan::create({move}, queue_);
    for (const int64_t used : {3, 0, 5000}) {
        state.write(Numbers{used, capacity - used, 0});
        plan.run(queue_);
        finish();
        for (int64_t index = 0; index < used; ++index)
            wanted[static_cast<size_t>(index)] += capacity - used + index;
    }
    EXPECT_TRUE(dst.read<int64_t>() == wanted);
}

} // namespace
} // namespace sheaf::test
