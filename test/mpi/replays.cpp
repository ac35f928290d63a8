// Exchanges in graphs, on a real GPU or the mock.
#include "mpi/world.hpp"

#include <thread>

namespace sheaf::test {
namespace {

// A step that makes new data, exchanges it, and checks it, all on the queue. Each rank sends both
// ways round a ring and to itself, and one way a varying message that is summed into repeated
// targets.
class CheckedSteps {
public:
    CheckedSteps(const Queue &queue, int64_t length)
        : queue_(queue), length_(length), ones_(Numbers(static_cast<size_t>(3 * length), 1)),
          out_(stamped(length, world().rank)), in_(Numbers(static_cast<size_t>(3 * length))),
          wanted_(first_wanted(length)), wrong_(Numbers(static_cast<size_t>(3 * length))) {
        std::vector<sheaf_message> sends, receives;
        for (const int tag : {0, 1, 2}) {
            sends.push_back(
                make_message(world().ahead(tag - 1), tag, out_.data(), length, SHEAF_INT64));
            receives.push_back(make_message(world().ahead(1 - tag), tag, in_.data() + tag * length,
                                            length, SHEAF_INT64));
        }
        const sheaf_indices leaving = make_indices(picked_.data(), length, used_.data()),
                            landing = make_indices(targets_.data(), 2);
        sends.push_back(make_message(world().ahead(), 3, out_.data(), capacity, SHEAF_INT64));
        receives.push_back(
            make_message(world().ahead(-1), 3, sums_.data(), capacity, SHEAF_INT64, SHEAF_SUM));
        sends.back().indices = &leaving;
        receives.back().indices = &landing;
        receives.back().received = received_.data();
        exchange = Exchange::create(MPI_COMM_WORLD, sends, receives, queue);

        const auto move = [](const auto &from, const auto &into, int64_t count, sheaf_op op) {
            const sheaf_type type = builtin<std::remove_pointer_t<decltype(into.data())>>();
            return make_move(from.data(), count, type, into.data(), count, type, op);
        };
        before_ = Plan::create(
            {move(ones_, out_, length, SHEAF_SUM), move(ones_, wanted_, 3 * length, SHEAF_SUM),
             move(three_, used_, 1, SHEAF_SUM), move(seven_, used_, 1, SHEAF_BAND)},
            queue);
        compare_ = Plan::create(
            {move(wanted_, in_, 3 * length, SHEAF_BXOR), move(received_, total_, 1, SHEAF_SUM)},
            queue);
        gather_ = Plan::create({move(in_, wrong_, 3 * length, SHEAF_BOR)}, queue);
    }

    void step(bool enqueued) const {
        before_.run(queue_);
        enqueued ? exchange.enqueue(queue_) : exchange.run(queue_);
        compare_.run(queue_);
        gather_.run(queue_);
    }

    void expect_right_after(int64_t steps) const {
        queue_.wait();
        std::array<uint64_t, 2> sums{};
        int64_t total = 0;
        const Numbers first = stamped(capacity, world().ahead(-1));
        for (int64_t step = 1; step <= steps; ++step)
            for (int64_t entry = 0; entry < 3 * step % 8; ++entry, ++total)
                sums.at(static_cast<size_t>(entry % 2)) +=
                    static_cast<uint64_t>(first[static_cast<size_t>(capacity - 1 - entry)] + step);
        EXPECT_TRUE(wrong_.read() == Numbers(static_cast<size_t>(3 * length_)));
        EXPECT_EQ(out_.read().at(0), stamped(1, world().rank)[0] + steps);
        EXPECT_EQ(sums_.read(), Numbers(sums.begin(), sums.end()));
        EXPECT_EQ(total_.read(), Numbers{total});
    }

private:
    static constexpr int64_t capacity = 7;

    static Numbers first_wanted(int64_t length) {
        Numbers all;
        for (const int tag : {0, 1, 2})
            std::ranges::copy(stamped(length, world().ahead(1 - tag)), std::back_inserter(all));
        return all;
    }

    const Queue &queue_;
    int64_t length_;
    Array<int64_t> ones_, out_, in_, wanted_, wrong_;
    Array<int64_t> sums_{{0, 0}}, received_{Numbers{0}}, total_{Numbers{0}};
    Array<int32_t> picked_{{6, 5, 4, 3, 2, 1, 0}}, targets_{{0, 1, 0, 1, 0, 1, 0}};
    Array<int32_t> used_{std::vector{0}}, three_{std::vector{3}}, seven_{std::vector{7}};
    Plan before_, compare_, gather_;

public:
    Exchange exchange; // last, so that it is freed first
};

// Now and then one rank's host or stream falls behind.
void delay_one_rank(Random &shared, const Queue &queue, int64_t one_in) {
    if (!shared.one_in(one_in))
        return;
    const bool on_stream = shared.one_in(2);
    if (shared.between(0, world().size - 1) != world().rank)
        return;
    if (on_stream)
        return stall(queue, 1);
    queue.wait();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void check_replays(int64_t replays, int64_t one_in) {
    const Queue queue = world().queue();
    const CheckedSteps steps(queue, 300);
    stall(queue, 0); // loads the kernel
    const auto replay = capture(queue, [&] { steps.step(true); });
    Random shared(1);
    for (int64_t done = 0; done < replays; ++done) {
        delay_one_rank(shared, queue, one_in);
        replay();
    }
    steps.expect_right_after(replays);
}

TEST(Replays, CarryNewDataEachTime) {
    check_replays(rounds(400), 10);
}

TEST(Long, AHundredThousandReplaysCarryNewDataEachTime) {
    check_replays(100000, 100);
}

TEST(Replays, MixWithEnqueuedAndBlockingSteps) {
    const Queue queue = world().queue();
    const CheckedSteps steps(queue, 300);
    stall(queue, 0);
    Random shared(2), own(static_cast<uint64_t>(3 + world().rank));
    std::function<void()> replay;
    const int count = rounds(300);
    for (int done = 0; done < count; ++done) {
        delay_one_rank(shared, queue, 10);
        if (done == 5 + 2 * world().rank)
            replay = capture(queue, [&] { steps.step(true); });
        if (replay && own.one_in(3))
            replay();
        else
            steps.step(own.one_in(2));
    }
    steps.expect_right_after(count);
}

// So long that the staged transport copies it in several parts.
TEST(Replays, OfALongMessageAreWhole) {
    constexpr int64_t count = (7 << 17) + 5;
    const Queue queue = world().queue();
    const Ring ring(count, queue);
    ring.exchange.run(queue);
    const auto replay = capture(queue, [&] { ring.exchange.enqueue(queue); });
    for (int step = 1; step <= 3; ++step) {
        ring.out.write(stamped(count, world().rank, step));
        step == 2 + world().rank % 2 ? ring.exchange.run(queue) : replay();
        EXPECT_TRUE(ring.delivered(step));
    }
}

// Rank 0 only sends, and runs as far ahead as it may. The receiver's sum shows every step.
TEST(Replays, OfAOneWayMessageLoseNone) {
    constexpr int steps = 40;
    const Queue queue = world().queue();
    const int last = world().size - 1;
    stall(queue, 0);
    for (const int64_t count : {5, 70000}) {
        const Array<int64_t> out(iota(count)), total(Numbers(static_cast<size_t>(count))),
            ones(Numbers(static_cast<size_t>(count), 1));
        Exchange exchange =
            Exchange::create(MPI_COMM_WORLD,
                             {make_message(world().rank == 0 ? last : MPI_PROC_NULL, 0, out.data(),
                                           count, SHEAF_INT64)},
                             {make_message(world().rank == last ? 0 : MPI_PROC_NULL, 0,
                                           total.data(), count, SHEAF_INT64, SHEAF_SUM)},
                             queue);
        std::function<void()> replay;
        Random own(static_cast<uint64_t>(world().rank));
        for (int step = 0; step < steps; ++step) {
            if (step == steps / 2)
                replay = capture(queue, [&] { exchange.enqueue(queue); });
            if (world().rank == last && step % 8 == 7)
                std::this_thread::sleep_for(std::chrono::milliseconds(3));
            if (own.one_in(4))
                exchange.run(queue);
            else
                replay ? replay() : exchange.enqueue(queue);
            copy(ones.data(), count, SHEAF_INT64, out.data(), count, SHEAF_INT64, SHEAF_SUM, queue);
        }
        exchange = {};
        Numbers wanted = iota(count);
        for (int64_t &number : wanted)
            number = world().rank == last ? steps * number + steps * (steps - 1) / 2 : 0;
        EXPECT_TRUE(total.read() == wanted);
    }
}

TEST(Replays, KeepTheBuffersOfTheirCapture) {
    constexpr int64_t count = 50;
    const Queue queue = world().queue();
    const Ring ring(count, queue, SHEAF_EXCHANGE_DIRECT_COPY);
    const Array<int64_t> second(iota(count)), others(iota(8 * count));
    const auto two_hops = capture(queue, [&] {
        ring.exchange.enqueue(queue);
        ring.exchange.rebind({ring.in.data()}, {second.data()});
        ring.exchange.enqueue(queue);
    });
    for (int64_t index = 0; index < 8; ++index) // more bindings than a plan keeps
        ring.exchange.rebind({ring.out.data()}, {others.data() + index * count});
    two_hops();
    EXPECT_EQ(second.read(), stamped(count, world().ahead(-2)));
    EXPECT_EQ(others.read(), iota(8 * count));
}

TEST(Replays, AreWaitedForByAFreeAndByABlockingStartOnAnotherQueue) {
    const Queue queue = world().queue(), other = world().queue();
    Ring ring(50, queue);
    const Array<int64_t> second(iota(50));
    stall(queue, 0);
    const auto replay = capture(queue, [&] { ring.exchange.enqueue(queue); });
    ring.exchange.rebind({ring.in.data()}, {second.data()});
    stall(queue, 30);
    replay();
    ring.exchange.run(other);
    EXPECT_EQ(second.read(), stamped(50, world().ahead(-2)));
    stall(queue, 30);
    replay();
    ring.exchange = {};
    EXPECT_TRUE(queue.done());
}

TEST(Replays, AreWaitedForThoughTheirQueueIsFreed) {
    Queue queue = world().queue();
    Ring ring(50, queue);
    std::atomic<bool> reached = false;
    stall(queue, 30);
    capture(queue, [&] { ring.exchange.enqueue(queue); })();
    queue_host_function(queue, [&] { reached = true; });
    queue = {};
    ring.exchange = {};
    EXPECT_TRUE(reached);
    EXPECT_TRUE(ring.delivered());
}

// Rank 0 is slow to unpack, while the next exchange's data is already on its way.
TEST(Replays, KeepSharedBuffersFromABlockingStep) {
    if (world().transport == "nccl")
        GTEST_SKIP() << "over NCCL, a start and its finish must be in one graph";
    const Queue queue = world().queue();
    stall(queue, 0);
    const Ring replayed(50, queue), blocking(50, queue, 0, replayed.exchange);
    blocking.out.write(stamped(50, world().rank, 1));
    const auto start = capture(queue, [&] { replayed.exchange.enqueue_start(queue); });
    const auto finish = capture(queue, [&] { replayed.exchange.enqueue_finish(queue); });
    start();
    stall(queue, world().rank == 0 ? 50 : 0);
    finish();
    blocking.exchange.run(queue);
    EXPECT_TRUE(replayed.delivered());
    EXPECT_TRUE(blocking.delivered(1));
}

} // namespace
} // namespace sheaf::test
