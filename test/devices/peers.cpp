// Moves and products with two GPUs.
#include "devices/machine.hpp"

#include "support/plans.hpp"

namespace sheaf::test {
namespace {

constexpr int64_t count = 40000; // several slots of the staging ring
constexpr Place first_to_second{
    "peers", SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE, Place::Queued::gpu, 0, 1};

class TwoGpus : public OnMock {
protected:
    [[nodiscard]] sheaf_move across() const {
        return make_move(src_.data(), count, SHEAF_INT64, dst_.data(), count, SHEAF_INT64);
    }
    [[nodiscard]] bool arrived() const { return dst_.read<int64_t>() == iota(count); }
    // Without waiting for any stream.
    [[nodiscard]] int64_t last_now() const { return behind(dst_.data<int64_t>())[count - 1]; }

    Held src_{iota(count), SHEAF_MEMORY_DEVICE, 0}, dst_{Numbers(count), SHEAF_MEMORY_DEVICE, 1};
};

TEST_F(TwoGpus, RunRandomMovesWithAndWithoutPeerAccess) {
    for (const bool access : {false, true})
        for (const int device : {0, 1, SHEAF_DEVICE_HOST}) {
            mock().peer_access = access;
            const Queue queue = device != SHEAF_DEVICE_HOST ? Queue::create(device) : Queue();
            for (const bool arithmetic : {false, true})
                check_random_moves(first_to_second, library_runner(queue), 150, 40, arithmetic,
                                   arithmetic);
            check_random_moves(first_to_second, plan_runner(queue, first_to_second), 151, 20, true);
        }
}

TEST_F(TwoGpus, RunRandomPlansOnOneAndBetweenBoth) {
    const Queue queue = Queue::create(0);
    check_random_plans(on_device, library_plan_runner(queue), 152, 40);
    for (const bool access : {false, true}) {
        mock().peer_access = access;
        check_random_plans(first_to_second, library_plan_runner(queue), 153, 15);
    }
}

TEST_F(TwoGpus, TransformBetweenAllKindsOfMemory) {
    check_transforms_between_memories(count);
    for (const bool access : {false, true}) {
        mock().peer_access = access;
        check_long_transforms(first_to_second, SHEAF_MEMORY_DEVICE, count);
    }
}

TEST_F(TwoGpus, AMoveIsOneLaunchOnlyWithPeerAccess) {
    const Queue queue = Queue::create(1);
    for (const bool access : {false, true}) {
        mock().peer_access = access;
        dst_.write(Numbers(count));
        mock().launches = 0;
        run(across(), queue);
        EXPECT_EQ(mock().launches == 1, access);
        EXPECT_TRUE(arrived());
    }
}

TEST_F(TwoGpus, APlansMovesAreOneLaunch) {
    mock().peer_access = true;
    const Held local(Numbers(count), SHEAF_MEMORY_DEVICE, 0);
    const Plan plan = Plan::create(
        {across(), make_move(src_.data(), count, SHEAF_INT64, local.data(), count, SHEAF_INT64)});
    mock().launches = 0;
    plan.run();
    EXPECT_EQ(mock().launches, 1);
    EXPECT_TRUE(arrived());

    mock().peer_access = false;
    dst_.write(Numbers(count));

    plan.run();
    EXPECT_TRUE(arrived());
}

TEST_F(TwoGpus, AMoveFollowsTheOtherGpusDefaultStreamAndBlocks) {
    const Queue queue = Queue::create(1);
    for (const bool access : {false, true})
        for (const bool planned : {false, true}) {
            mock().peer_access = access;
            const Plan plan = Plan::create({across()}, queue);
            src_.write(Numbers(count));
            dst_.write(Numbers(count));
            write_late_on_default_stream(0, src_.data<int64_t>(), iota(count));
            planned ? plan.run(queue) : run(across(), queue);
            EXPECT_EQ(last_now(), count - 1);
        }
}

TEST_F(TwoGpus, AQueueMayOptOutOfBlockingWherePeersReachEachOther) {
    const Queue queue = Queue::create(1);
    EXPECT_EQ(queue.option(SHEAF_QUEUE_ASYNC_PEER), 0);
    queue.set_option(SHEAF_QUEUE_ASYNC_PEER, 1);
    EXPECT_EQ(queue.option(SHEAF_QUEUE_ORDER_PAGEABLE), 0);
    for (const bool access : {false, true})
        for (const bool planned : {false, true}) {
            mock().peer_access = access;
            const Plan plan = Plan::create({across()}, queue);
            dst_.write(Numbers(count));
            planned ? plan.run(queue) : run(across(), queue);
            EXPECT_EQ(last_now(), access ? 0 : count - 1);
            queue.wait();
            EXPECT_TRUE(arrived());
        }
}

TEST_F(TwoGpus, OneMappingThatIsClosedToThePeerMakesTheMoveStage) {
    mock().peer_access = true;
    const auto begin = reinterpret_cast<uintptr_t>(dst_.data());
    constexpr uintptr_t quarter = 8 * count / 4;
    const auto mapping = [&](uintptr_t first, uintptr_t end, Protection protection) {
        return Allocation{SHEAF_MEMORY_DEVICE,
                          &mock_backend().device(1),
                          begin + first * quarter,
                          begin + end * quarter,
                          protection,
                          begin + 4 * quarter};
    };
    const MockRange low(mapping(0, 1, {})),
        middle(mapping(1, 3, {Protection::bit(0), Protection::bit(0)})), high(mapping(3, 4, {}));
    run(across());
    EXPECT_TRUE(arrived());
}

TEST_F(TwoGpus, WithoutAQueueSharedMemoryFollowsTheCurrentGpuToo) {
    mock().current = 1;
    for (const sheaf_memory kind : {SHEAF_MEMORY_PINNED, SHEAF_MEMORY_MANAGED})
        for (const sheaf_memory target_kind : {SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_DEVICE})
            for (const bool planned : {false, true}) {
                const Held shared(Numbers(8), kind, 0), target(Numbers(8), target_kind, 0);
                const sheaf_move move =
                    make_move(shared.data(), 8, SHEAF_INT64, target.data(), 8, SHEAF_INT64);
                const Plan plan = Plan::create({move});
                write_late_on_default_stream(1, shared.data<int64_t>(), iota(8));
                planned ? plan.run() : run(move);
                EXPECT_EQ(target.read<int64_t>(), iota(8));
                mock_backend().device(1).default_stream()->wait();
            }
}

TEST_F(TwoGpus, TheLibrarysOwnBuffersDoNotWaitForTheCurrentGpu) {
    mock().current = 1;
    const PoolBlock block(64, SHEAF_MEMORY_PINNED, 0);
    write_late_on_default_stream(1, dst_.data<int64_t>(), iota(count));
    copy(src_.data(), 8, SHEAF_INT64, block.data(), 8, SHEAF_INT64);
    EXPECT_EQ(static_cast<const int64_t *>(block.data())[7], 7);
    EXPECT_EQ(last_now(), 0);
}

TEST_F(TwoGpus, IndexListsAndProductsFollowTheCurrentGpuToo) {
    mock().current = 1;
    for (const sheaf_memory kind : {SHEAF_MEMORY_PINNED, SHEAF_MEMORY_MANAGED}) {
        const Held shared(Numbers(1), kind, 0), result(Numbers(1), SHEAF_MEMORY_DEVICE, 0);
        const sheaf_indices list = make_indices(shared.data<int64_t>(), count);
        sheaf_move gather = make_move(src_.data(), 1, SHEAF_INT64, result.data(), 1, SHEAF_INT64);
        gather.src_indices = &list;
        write_late_on_default_stream(1, shared.data<int64_t>(), {77});
        run(gather);
        EXPECT_EQ(result.read<int64_t>().at(0), 77);

        write_late_on_default_stream(1, shared.data<int64_t>(), {std::bit_cast<int64_t>(3.0)});
        gemm('N', 'N', 1, 1, 1, 1, shared.data<double>(), 1, shared.data<double>(), 1, 0,
             result.data<double>(), 1);
        EXPECT_EQ(result.read<double>().at(0), 9);
    }
}

TEST_F(TwoGpus, AProductRunsOnTheGpuOfItsOperandsAndRefusesAnother) {
    const Held a(std::vector{3.0}, SHEAF_MEMORY_DEVICE, 1);
    double c = 7;
    const auto square = [&](sheaf_queue queue) {
        return sheaf_dgemm('N', 'N', 1, 1, 1, 1, a.data<double>(), 1, a.data<double>(), 1, 1, &c, 1,
                           queue);
    };
    EXPECT_TRUE(refused(square(Queue::create(0)), SHEAF_ERR_ARGUMENT,
                        "a is on GPU 1, and queue belongs to GPU 0"));
    check(square(Queue::create(1)));
    check(square(nullptr));
    EXPECT_EQ(c, 25);
}

// As a GPU without FP64 would.
TEST_F(TwoGpus, ArithmeticThatOneLacksRunsOnTheHost) {
    KindSet &kinds = mock_backend().device(1).capabilities.arithmetic_kinds;
    const KindSet usual = std::exchange(kinds, kinds & ~set_of(Kind::float64));
    for (const int device : {0, 1}) {
        const Held terms(std::vector{1.5, 2.0}, SHEAF_MEMORY_DEVICE, device);
        mock().launches = 0;
        copy(terms.data(), 1, SHEAF_DOUBLE, terms.data<double>() + 1, 1, SHEAF_DOUBLE, SHEAF_SUM);
        EXPECT_EQ(mock().launches == 1, device == 0);
        EXPECT_EQ(terms.read<double>().at(1), 3.5);
    }
    kinds = usual;
}

} // namespace
} // namespace sheaf::test
