// Plans, queues and events, and their use from several threads.
#include "support/scenario.hpp"

#include <thread>

namespace sheaf::test {
namespace {

class Plans : public AtPlace {
protected:
    template <class T>
    [[nodiscard]] Held held(const std::vector<T> &contents) const {
        return {contents, GetParam().src};
    }
};
ON_HOST_AND_GPU(Plans);

TEST_P(Plans, RunRandomMoves) {
    const Runner runner = plan_runner(queue_, GetParam());
    check_transposes(GetParam(), runner);
    check_large_layouts(GetParam(), runner, 150, false);
    check_large_layouts(GetParam(), runner, 50, true);
    check_random_moves(GetParam(), runner, 21, 600, false);
    check_random_moves(GetParam(), runner, 22, 200, true);
    check_random_moves(GetParam(), runner, 23, 100, false, true);
    check_random_moves(GetParam(), runner, 24, 100, true, true);
}

TEST_P(Plans, MayBeEmpty) {
    EXPECT_EQ(sheaf_plan_run(Plan::create(std::vector<sheaf_move>(), queue_), queue_),
              SHEAF_SUCCESS);
    EXPECT_EQ(
        sheaf_plan_run(Plan::create({make_move(nullptr, 0, SHEAF_BYTE, nullptr, 0, SHEAF_BYTE)}),
                       queue_),
        SHEAF_SUCCESS);
}

// Random boxes of one array, with ops that do not commute.
TEST_P(Plans, ApplyOverlappingMovesInOrder) {
    Random random(5);
    for (int round = 0; round < 30; ++round) {
        const Numbers sizes{7, 8, 9};
        Numbers expected = random.numbers(504, -9, 9);
        const Numbers terms = random.numbers(504 * 20, -3, 3);
        const Held field = held(expected), packed = held(terms);
        std::vector<Model> boxes;
        std::vector<sheaf_move> moves;
        size_t next = 0;
        for (int index = 0; index < 20; ++index) {
            const Model &box = boxes.emplace_back(
                model::subarray(sizes, random.numbers(3, 1, 4), random.numbers(3, 0, 3),
                                SHEAF_ORDER_C, model::basic(SHEAF_INT64)));
            const sheaf_op op =
                index == 0
                    ? SHEAF_SUM
                    : random.pick<sheaf_op>({SHEAF_SUM, SHEAF_PROD, SHEAF_MAX, SHEAF_REPLACE});
            moves.push_back(make_move(packed.data<int64_t>() + next, box.size(), SHEAF_PACKED,
                                      field.data(), 1, box, op));
            for (const Element &element : box.elements) {
                int64_t &target = expected[static_cast<size_t>(element.at / 8)];
                const int64_t term = terms[next++];
                target = op == SHEAF_SUM    ? target + term
                         : op == SHEAF_PROD ? target * term
                         : op == SHEAF_MAX  ? std::max(target, term)
                                            : term;
            }
        }
        Plan::create(moves, queue_).run(queue_);
        finish();
        ASSERT_EQ(field.read<int64_t>(), expected) << "round " << round;
    }
}

TEST_P(Plans, OutliveTheirTypesAndFollowTheirBindings) {
    std::vector<Held> sources;
    for (int64_t number = 0; number < 6; ++number)
        sources.push_back(held(Numbers{number, 10 + number, 20 + number, 30 + number}));
    const Held first = held(Numbers(4)), second = held(Numbers(4));
    const Plan plan = Plan::create(
        {make_move(sources[0].data(), 1, Type::indexed({2, 1}, {2, 0}, SHEAF_INT64), first.data(),
                   3, SHEAF_INT64),
         make_move(sources[0].data(), 1, SHEAF_INT64, first.data() + 24, 1, SHEAF_INT64)},
        queue_);
    for (const int64_t number : {1, 0, 1, 2, 3, 4, 5, 0, 5}) {
        const void *src = sources[static_cast<size_t>(number)].data();
        const Held &dst = number % 2 == 0 ? first : second;
        plan.rebind({src, src}, {dst.data(), dst.data() + 24});
        plan.run(queue_);
        finish();
        EXPECT_EQ(dst.read<int64_t>(), (Numbers{20 + number, 30 + number, number, number}));
    }
    const std::array<const void *, 2> nulls{};
    EXPECT_TRUE(refused(sheaf_plan_rebind(plan, 2, nulls.data(), nullptr), SHEAF_ERR_ARGUMENT,
                        "moves[0]: src is null"));
    EXPECT_TRUE(refused(sheaf_plan_rebind(plan, 1, nulls.data(), nullptr), SHEAF_ERR_ARGUMENT,
                        "count is 1"));
    second.write(Numbers(4));
    plan.run();
    EXPECT_EQ(second.read<int64_t>(), (Numbers{25, 35, 5, 5}));
}

TEST_P(Plans, GatherSeveralFieldsThroughAListThatChanges) {
    const Held positions = held(iota(30)),
               charges = held(std::vector<int8_t>{0, -1, -2, -3, -4, -5, -6, -7, -8, -9});
    const Held packed_positions = held(Numbers(9, -1)),
               packed_charges = held(std::vector<int8_t>(3, 99)),
               indices = held(std::vector<int32_t>(4));
    const sheaf_indices list =
        make_indices(indices.data<int32_t>(), 10, indices.data<int32_t>() + 3);
    const Type triple = Type::contiguous(3, SHEAF_INT64);
    std::array moves{
        make_move(positions.data(), 3, triple, packed_positions.data(), 3, triple),
        make_move(charges.data(), 3, SHEAF_INT8, packed_charges.data(), 3, SHEAF_INT8)};
    moves[0].src_indices = moves[1].src_indices = &list;
    const Plan plan = Plan::create(moves, queue_);
    for (const auto &step :
         {std::vector<int32_t>{9, 2, -5, 2}, std::vector<int32_t>{4, 77, 77, 1}}) {
        indices.write(step);
        plan.run(queue_);
        finish();
    }
    EXPECT_EQ(packed_positions.read<int64_t>(), (Numbers{12, 13, 14, 6, 7, 8, -1, -1, -1}));
    EXPECT_EQ(packed_charges.read<int8_t>(), (std::vector<int8_t>{-4, -2, 99}));
}

// On the GPU, this capacity has more tiles than the move gets blocks.
TEST_P(Plans, FollowACountOnEitherSideUpToALargeCapacity) {
    constexpr int64_t capacity = 700001;
    const Numbers values = iota(capacity), backwards(values.rbegin(), values.rend());
    const Held src = held(values), picks = held(backwards);
    for (const int64_t used : Numbers{0, 1025, capacity - 1})
        for (const auto &[op, unique] :
             {std::pair(SHEAF_REPLACE, 1), {SHEAF_SUM, 1}, {SHEAF_SUM, 0}})
            for (const auto &[of_src, of_dst] :
                 {std::pair(true, false), {false, true}, {true, true}}) {
                Numbers wanted(capacity, 7);
                const Held dst = held(wanted), count = held(Numbers{used});
                const auto *const counted = count.data<int64_t>();
                const sheaf_indices from = make_range<int64_t>(nullptr, capacity, counted);
                sheaf_indices into =
                    make_indices(picks.data<int64_t>(), capacity, of_dst ? counted : nullptr);
                into.unique = unique;
                sheaf_move move = make_move(src.data(), capacity, SHEAF_INT64, dst.data(), capacity,
                                            SHEAF_INT64, op);
                move.src_indices = of_src ? &from : nullptr;
                move.dst_indices = &into;
                for (int64_t at = 0; at < used; ++at)
                    wanted[static_cast<size_t>(capacity - 1 - at)] = at + (op == SHEAF_SUM ? 7 : 0);
                EXPECT_EQ(library_plan_runner(queue_)({&move, 1}), SHEAF_SUCCESS);
                EXPECT_TRUE(dst.read<int64_t>() == wanted)
                    << used << ' ' << op << unique << of_src << of_dst;
            }
}

TEST_P(Plans, AndEventsOrderTwoQueues) {
    const Held a = held(iota(100000)), b = held(Numbers(100000)), c = held(Numbers(100000));
    const Queue other = GetParam().queue();
    EXPECT_EQ(other.device(), GetParam().needs_gpu() ? 0 : SHEAF_DEVICE_HOST);
    copy(a.data(), 100000, SHEAF_INT64, b.data(), 100000, SHEAF_INT64, SHEAF_REPLACE, queue_);
    const Event copied = queue_.record();
    queue_ = Queue();
    other.wait_event(copied);
    copy(b.data(), 100000, SHEAF_INT64, c.data(), 100000, SHEAF_INT64, SHEAF_REPLACE, other);
    other.record().wait();
    EXPECT_TRUE(copied.done());
    EXPECT_TRUE(other.done());
    EXPECT_TRUE(c.read<int64_t>() == iota(100000));
}

TEST_P(Plans, AndTypesAreSharedAndFreedByEightThreads) {
    for (uint64_t round = 0; round < 6; ++round) {
        Random random(round);
        Numbers offsets = random.numbers(500, 0, 999);
        const Held src = held(iota(1000));
        auto shared = std::make_shared<Type>(Type::indexed_block(1, offsets, SHEAF_INT64));
        std::vector<std::jthread> threads;
        for (int thread = 0; thread < 8; ++thread)
            threads.emplace_back([&, type = shared]() mutable {
                const Queue queue = GetParam().queue();
                const Held packed = held(Numbers(1000)), sums = held(Numbers(1000));
                {
                    const Type parent = Type::contiguous(1, *type);
                    check(sheaf_pack(src.data(), 1, *type, 0, 4000, packed.data(), queue));
                    Plan::create({make_move(src.data(), 1, parent, packed.data() + 4000, 4000,
                                            SHEAF_PACKED)},
                                 queue)
                        .run(queue);
                    check(sheaf_unpack(packed.data(), sums.data(), 1, parent, 0, 4000, SHEAF_MAX,
                                       queue));
                    type.reset(); // the last thread frees it, with work still queued
                }
                queue.wait();
                const Numbers got = packed.read<int64_t>();
                EXPECT_EQ(Numbers(got.begin(), got.begin() + 500), offsets);
                EXPECT_EQ(Numbers(got.begin() + 500, got.end()), offsets);
                EXPECT_EQ(sums.read<int64_t>().at(static_cast<size_t>(offsets[7])), offsets[7]);
            });
        shared.reset();
    }
}

} // namespace
} // namespace sheaf::test
