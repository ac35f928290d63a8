// Messages whose counts change: overflows, appends, new lists and new capacities.
#include "mpi/world.hpp"
#include "support/reference.hpp"

#include <cmath>

namespace sheaf::test {
namespace {

// Each rank adds a varying number of consecutive numbers to the next one's, at first up to 30.
class Migration {
public:
    static constexpr int64_t room = 20000;

    explicit Migration(sheaf_queue queue, int flags = 0, sheaf_exchange share_with = nullptr)
        : exchange(create(queue, make_exchange_options(flags, share_with))) {}

    // What each rank will send in the next steps.
    void load(const std::function<int64_t(int)> &count_of) {
        used_.write({count_of(world().rank)});
        coming_ = count_of(world().ahead(-1));
    }
    void load(int64_t count) {
        load([=](int) { return count; });
    }

    // That so many steps have delivered since the last call. None does if it overflows.
    testing::AssertionResult delivered(int64_t steps = 1) {
        const Numbers theirs = stamped(coming_, 0, world().ahead(-1));
        for (size_t index = 0; index < theirs.size(); ++index)
            wanted_[index] += steps * theirs[index];
        if (const int64_t count = received_.read()[0]; count != coming_)
            return testing::AssertionFailure() << "received is " << count << ", not " << coming_;
        return testing::AssertionResult(in_.read() == wanted_);
    }

private:
    [[nodiscard]] Exchange create(sheaf_queue queue, const sheaf_exchange_options &options) const {
        const sheaf_indices leaving = make_range<int64_t>(nullptr, room, used_.data());
        sheaf_message send = make_message(world().ahead(), 7, out_.data(), 30, SHEAF_INT64),
                      receive = make_message(world().ahead(-1), 7, in_.data(), 30, SHEAF_INT64,
                                             SHEAF_SUM);
        send.indices = &leaving;
        receive.received = received_.data();
        return Exchange::create(MPI_COMM_WORLD, {send}, {receive}, queue, options);
    }

    int64_t coming_ = 0;
    Numbers wanted_ = Numbers(room);
    Array<int64_t> out_{stamped(room, 0, world().rank)}, in_{wanted_}, used_{Numbers{0}},
        received_{Numbers{-1}};

public:
    Exchange exchange; // last, since it is made from the arrays
};

bool follows_rank_0() {
    return world().ahead(-1) == 0;
}

TEST(Varying, AnOverflowNamesItsMessageOnBothRanks) {
    const Queue queue = world().queue();
    for (const int flags : {0, int{SHEAF_EXCHANGE_DIRECT_COPY}}) {
        Migration ring(queue, flags);
        for (const bool enqueued : {false, true}) {
            ring.load([](int rank) { return rank == 0 ? 37 : 30; });
            const sheaf_status status = step_and_wait(ring.exchange, queue, enqueued);
            if (world().rank > 1)
                EXPECT_EQ(status, SHEAF_SUCCESS);
            else
                for (const char *words :
                     {follows_rank_0() ? "peer 0" : "peer 1", "tag 7", "37", "30"})
                    EXPECT_TRUE(refused(status, SHEAF_ERR_ARGUMENT, words));
            EXPECT_TRUE(ring.delivered(follows_rank_0() ? 0 : 1));
            ring.load(enqueued ? 0 : 29);
            EXPECT_EQ(step_and_wait(ring.exchange, queue, enqueued), SHEAF_SUCCESS);
            EXPECT_TRUE(ring.delivered());
        }
    }
}

TEST(Varying, AllRanksGrowAndShrinkAtOnce) {
    const Queue queue = world().queue();
    Migration ring(queue);
    for (const int64_t capacity : Numbers{37, Migration::room - 1, 5, 0, 600}) {
        ring.exchange.resize({capacity}, {capacity});
        for (const int64_t count : {capacity, capacity + 1, capacity / 7}) {
            ring.load(count);
            EXPECT_EQ(step_and_wait(ring.exchange, queue, count % 2 == 1),
                      count > capacity ? SHEAF_ERR_ARGUMENT : SHEAF_SUCCESS);
            EXPECT_TRUE(ring.delivered(count > capacity ? 0 : 1)) << count << " of " << capacity;
        }
    }
}

TEST(Varying, TwoNeighboursResizeWhileTheOthersDoNot) {
    const Queue queue = world().queue();
    Migration ring(queue);
    if (world().rank == 0)
        ring.exchange.resize({30}, {30}); // no change, so it waits for nobody
    barrier();
    if (world().rank <= 1)
        ring.exchange.resize({world().rank == 0 ? 9000 : 30}, {follows_rank_0() ? 9000 : 30});
    barrier();
    ring.load([](int rank) { return rank == 0 ? 9000 : 30; });
    for (const bool enqueued : {false, true, false})
        EXPECT_EQ(step_and_wait(ring.exchange, queue, enqueued), SHEAF_SUCCESS);
    EXPECT_TRUE(ring.delivered(3));
}

TEST(Varying, ARefusedResizeLeavesOnlyThatPairAsItWas) {
    const Queue queue = world().queue();
    Migration ring(queue);
    const int64_t sent = 50, taken = follows_rank_0() ? 60 : 50;
    EXPECT_EQ(sheaf_exchange_resize(ring.exchange, 1, &sent, 1, &taken),
              world().rank <= 1 ? SHEAF_ERR_ARGUMENT : SHEAF_SUCCESS);
    const auto capacity_from = [](int rank) { return rank == 0 || world().size == 2 ? 30 : 50; };
    ring.load(capacity_from);
    EXPECT_EQ(step_and_wait(ring.exchange, queue), SHEAF_SUCCESS);
    EXPECT_TRUE(ring.delivered());
    ring.load([&](int rank) { return capacity_from(rank) + 1; });
    EXPECT_EQ(step_and_wait(ring.exchange, queue), SHEAF_ERR_ARGUMENT);
    EXPECT_TRUE(ring.delivered(0));
}

TEST(Varying, AResizeOfAStartedExchangeIsRefusedAtOnce) {
    const Queue queue = world().queue();
    Migration ring(queue);
    const int64_t capacity = 50;
    ring.load(30);
    ring.exchange.start(queue);
    if (world().rank == 0) {
        EXPECT_TRUE(refused(sheaf_exchange_resize(ring.exchange, 1, &capacity, 1, &capacity),
                            SHEAF_ERR_ARGUMENT, "is started"));
    }
    ring.exchange.finish(queue);
    ring.exchange.resize({capacity}, {capacity});
    EXPECT_EQ(step_and_wait(ring.exchange, queue), SHEAF_SUCCESS);
    EXPECT_TRUE(ring.delivered(2));
}

// A rank whose buffers are all pageable packs on the host, wherever an empty message has its count.
TEST(Varying, AnEmptyMessageDoesNotDecideWhereOthersArePacked) {
    const Queue queue = world().queue();
    const Numbers out = stamped(5, world().rank);
    Numbers in(5);
    const Array<int64_t> nothing(Numbers{0});
    const sheaf_indices none = make_range<int64_t>(nullptr, 0, nothing.data());
    sheaf_message empty = make_message(MPI_PROC_NULL, 1, out.data(), 0, SHEAF_INT64);
    empty.indices = &none;
    sheaf_message to_self = empty;
    to_self.peer = world().rank;
    const Exchange exchange = Exchange::create(
        MPI_COMM_WORLD,
        {make_message(world().ahead(), 0, out.data(), 5, SHEAF_INT64), empty, to_self},
        {make_message(world().ahead(-1), 0, in.data(), 5, SHEAF_INT64),
         make_message(world().rank, 1, in.data(), 0, SHEAF_INT64)},
        queue);
    EXPECT_EQ(step_and_wait(exchange, queue), SHEAF_SUCCESS);
    EXPECT_EQ(in, stamped(5, world().ahead(-1)));
    EXPECT_EQ(exchange.info().device_bytes, 0);
}

TEST(Varying, AResizeComesAfterEnqueuedSteps) {
    const Queue queue = world().queue();
    Migration ring(queue, SHEAF_EXCHANGE_ENQUEUED);
    const bool enqueued = ring.exchange.info().can_enqueue != 0;
    ring.load(30);
    if (world().on_gpu && world().rank == 0)
        stall(queue, 5);
    for (int step = 0; step < 3; ++step)
        enqueued ? ring.exchange.enqueue(queue) : ring.exchange.run(queue);
    ring.exchange.resize({Migration::room}, {Migration::room});
    EXPECT_EQ(step_and_wait(ring.exchange, queue, true), SHEAF_SUCCESS);
    EXPECT_TRUE(ring.delivered(4));
}

TEST(Varying, AResizeMayOutgrowSharedBuffers) {
    const Queue queue = world().queue();
    const Ring fixed(1000, queue);
    Migration ring(queue, 0, fixed.exchange);
    const int64_t longer = 1001;
    EXPECT_EQ(sheaf_exchange_resize(fixed.exchange, 1, &longer, 1, &longer), SHEAF_ERR_ARGUMENT);
    for (const int64_t capacity : Numbers{900, Migration::room, 10}) {
        ring.exchange.resize({capacity}, {capacity});
        ring.load(capacity);
        fixed.out.write(stamped(1000, world().rank, capacity));
        fixed.exchange.run(queue);
        EXPECT_EQ(step_and_wait(ring.exchange, queue), SHEAF_SUCCESS);
        EXPECT_TRUE(fixed.delivered(capacity));
        EXPECT_TRUE(ring.delivered());
    }
}

TEST(Varying, ReceivesAppendToOneAnother) {
    constexpr int64_t copies = 50, capacity = 10, fixed_length = 3, sent_from = 6;
    const Queue queue = world().queue();
    const Type pair = Type::contiguous(2, SHEAF_INT64);
    // Receive i gets counts[i] copies. The second has no peer, and the third a fixed length.
    const std::array peers{world().ahead(-1), int{MPI_PROC_NULL}, world().ahead(), world().ahead(),
                           world().rank};
    const std::array partners{world().ahead(), int{MPI_PROC_NULL}, world().ahead(-1),
                              world().ahead(-1), world().rank};
    const Array<int64_t> out(stamped(2 * copies, world().rank)), in(iota(2 * copies)),
        start(Numbers{0}), received(Numbers(5));
    const Array<int32_t> used(std::vector<int32_t>(5)), skipped(std::vector<int32_t>{sent_from});
    const sheaf_indices series = make_range(start.data(), copies);
    std::array<sheaf_indices, 5> lists{};
    std::vector<sheaf_message> sends, receives;
    for (size_t index = 0; index < peers.size(); ++index) {
        const bool varies = index != 2;
        const int64_t count = varies ? capacity : fixed_length;
        const auto tag = static_cast<int>(index);
        lists[index] = make_range(skipped.data(), copies, varies ? used.data() + index : nullptr);
        sends.emplace_back(make_message(partners[index], tag, out.data(), count, pair)).indices =
            &lists[index];
        sheaf_message &receive =
            receives.emplace_back(make_message(peers[index], tag, in.data(), count, pair));
        receive.indices = index == 0 ? &series : nullptr;
        receive.flags = index == 0 ? 0 : SHEAF_MESSAGE_APPEND;
        receive.received = varies ? received.data() + index : nullptr;
    }
    for (const int flags : {0, int{SHEAF_EXCHANGE_DIRECT_COPY}}) {
        const Exchange exchange =
            Exchange::create(MPI_COMM_WORLD, sends, receives, queue, make_exchange_options(flags));
        // Where the series starts, and the counts. The last three overflow a capacity or the bound.
        for (const auto &[first, counts] :
             std::vector<std::pair<int64_t, Numbers>>{{5, {4, 0, 0, 6, 2}},
                                                      {0, {0, 0, 0, 0, 0}},
                                                      {17, {10, 0, 0, 10, 10}},
                                                      {2, {4, 0, 0, 11, 2}},
                                                      {3, {12, 0, 0, 1, 2}},
                                                      {41, {4, 0, 0, 6, 2}}}) {
            Numbers wanted(2 * copies, -1);
            in.write(wanted);
            start.write({first});
            used.write({counts.begin(), counts.end()});
            int64_t next = first;
            for (size_t index = 0; index < peers.size(); ++index) {
                const int64_t count = index == 2                 ? fixed_length
                                      : counts[index] > capacity ? 0
                                                                 : counts[index];
                for (int64_t word = 0; word < 2 * count && 2 * next + word < 2 * copies; ++word)
                    wanted[static_cast<size_t>(2 * next + word)] =
                        stamped(1, peers[index])[0] + 2 * sent_from + word;
                next += count;
            }
            const bool fits = next <= copies && std::ranges::max(counts) <= capacity;
            EXPECT_EQ(step_and_wait(exchange, queue, first % 2 == 1),
                      fits ? SHEAF_SUCCESS : SHEAF_ERR_ARGUMENT)
                << first;
            EXPECT_EQ(in.read(), wanted) << first;
            EXPECT_EQ(received.read(), counts) << first;
        }
    }
}

TEST(Varying, ListsOfEitherWidthAreReboundWithTheirBounds) {
    const Queue queue = world().queue();
    const Numbers theirs = stamped(9, world().ahead(-1));
    const Array<int64_t> out(stamped(9, world().rank)), small(Numbers(4, -1)),
        large(Numbers(8, -1)), wide(Numbers{2, 0, 1, 1});
    const Array<int32_t> narrow(std::vector<int32_t>{3, 1, 0, 2, 8, 5, 7, 3});
    sheaf_indices leaving = make_indices(narrow.data(), 4, narrow.data() + 3),
                  landing = make_indices(wide.data(), 4);
    landing.first = wide.data() + 3;
    sheaf_message send = make_message(world().ahead(), 0, out.data(), 3, SHEAF_INT64),
                  receive = make_message(world().ahead(-1), 0, small.data(), 3, SHEAF_INT64);
    send.indices = &leaving;
    receive.indices = &landing;
    const sheaf_message unsent = make_message(MPI_PROC_NULL, 0, out.data(), 3, SHEAF_INT64);
    const Exchange exchange = Exchange::create(MPI_COMM_WORLD, {send, unsent}, {receive}, queue);
    EXPECT_EQ(step_and_wait(exchange, queue), SHEAF_SUCCESS);
    EXPECT_EQ(small.read(), (Numbers{-1, theirs[1], -1, theirs[3]}));

    exchange.resize({3, 5}, {3}); // a message without a peer takes any capacity
    const sheaf_indices further = make_indices(narrow.data() + 4, 9, narrow.data() + 7),
                        elsewhere = make_indices(narrow.data() + 5, 8);
    exchange.rebind(std::vector<const void *>(), {large.data()}, {&further, nullptr}, {&elsewhere},
                    queue);
    for (const sheaf_indices &unfit :
         {make_indices(wide.data(), 4, wide.data()), make_indices(narrow.data(), 4)}) {
        const std::array<const sheaf_indices *, 2> lists{&unfit, nullptr};
        void *const buffer = small.data();
        EXPECT_EQ(sheaf_exchange_rebind_with(exchange, 2, nullptr, lists.data(), 1, &buffer,
                                             nullptr, queue),
                  SHEAF_ERR_ARGUMENT);
    }
    EXPECT_EQ(step_and_wait(exchange, queue, true), SHEAF_SUCCESS);
    EXPECT_EQ(large.read(), (Numbers{-1, -1, -1, theirs[7], -1, theirs[8], -1, theirs[5]}));
}

TEST(Varying, SumsThroughConstantListsKeepTheListedOrder) {
    constexpr int64_t length = 700, targets = 11, used = 450; // of the last message
    const Queue queue = world().queue();
    const std::array distances{1, 0, -1};
    for (const bool unordered : {false, true}) {
        const auto terms_of = [&](int rank) {
            std::vector<double> terms = uneven_reals(3 * length, static_cast<uint64_t>(rank));
            for (double &term : terms)
                term = unordered ? std::floor(term) : term;
            return terms;
        };
        std::vector<double> wanted(targets);
        Numbers picks = Random(1).numbers(3 * length, 0, targets - 1);
        const Array<double> out(terms_of(world().rank)), sums(wanted);
        const Array<int64_t> held_picks(picks), count(Numbers{used});
        const sheaf_indices some = make_range<int64_t>(nullptr, length, count.data());
        std::array<sheaf_indices, 3> lists{};
        std::vector<sheaf_message> sends, receives;
        for (size_t part = 0; part < 3; ++part) {
            lists[part] = make_indices(held_picks.data() + part * length, targets);
            lists[part].constant = 1;
            const auto tag = static_cast<int>(2 - part);
            sends.push_back(make_message(world().ahead(-distances[part]), tag,
                                         out.data() + part * length, length, SHEAF_DOUBLE));
            receives.push_back(make_message(world().ahead(distances[part]), tag, sums.data(),
                                            length, SHEAF_DOUBLE, SHEAF_SUM));
            receives.back().indices = &lists[part];
            receives.back().flags = unordered ? SHEAF_MESSAGE_UNORDERED : 0;
        }
        sends[2].indices = &some;
        const Exchange exchange = Exchange::create(MPI_COMM_WORLD, sends, receives, queue);
        for (const bool enqueued : {false, true}) {
            EXPECT_EQ(step_and_wait(exchange, queue, enqueued), SHEAF_SUCCESS);
            for (size_t part = 0; part < 3; ++part) {
                const std::vector<double> terms = terms_of(world().ahead(distances[part]));
                for (size_t at = part * length; at < part * length + (part == 2 ? used : length);
                     ++at)
                    wanted[static_cast<size_t>(picks[at])] += terms[at];
            }
            EXPECT_TRUE(same_reals(sums.read(), wanted)) << unordered << enqueued;
            std::ranges::reverse(picks);
            held_picks.write(picks);
            exchange.rebind(std::vector<const void *>(), std::vector<void *>(),
                            std::vector<const sheaf_indices *>(), {&lists[0], &lists[1], &lists[2]},
                            queue);
        }
    }
}

// The capacity is so large that a GPU sorts only what came.
TEST(Varying, SumsThroughChangingListsKeepTheirOrderAtAnyCount) {
    constexpr int64_t capacity = 150000, bound = 70000;
    const Queue queue = world().queue();
    const std::vector<double> terms = uneven_reals(capacity, 1);
    std::vector<double> wanted(bound);
    const Array<double> out(terms), sums(wanted);
    const Array<int64_t> picks{Numbers(capacity)}, count(Numbers{0});
    const sheaf_indices some = make_range<int64_t>(nullptr, capacity, count.data()),
                        landing = make_indices(picks.data(), bound);
    sheaf_message send = make_message(world().ahead(), 0, out.data(), capacity, SHEAF_DOUBLE),
                  receive = make_message(world().ahead(-1), 0, sums.data(), capacity, SHEAF_DOUBLE,
                                         SHEAF_SUM);
    send.indices = &some;
    receive.indices = &landing;
    const Exchange exchange = Exchange::create(MPI_COMM_WORLD, {send}, {receive}, queue);
    Random random(2);
    for (const auto &[used, targets] : {std::pair(int64_t{5000}, int64_t{3}),
                                        {0, 1},
                                        {1, bound},
                                        {1025, 300},
                                        {capacity, bound}}) {
        const Numbers drawn = random.numbers(used, bound - targets, bound - 1);
        picks.write(drawn);
        count.write({used});
        EXPECT_EQ(step_and_wait(exchange, queue, used % 2 == 1), SHEAF_SUCCESS);
        for (size_t at = 0; at < drawn.size(); ++at)
            wanted[static_cast<size_t>(drawn[at])] += terms[at];
        EXPECT_TRUE(same_reals(sums.read(), wanted)) << used;
    }
}

} // namespace
} // namespace sheaf::test
