// Exchanges and the order of a GPU's queue, on a real GPU or the mock.
#include "mpi/world.hpp"

namespace sheaf::test {
namespace {

constexpr int64_t ring_length = 5000;

TEST(Gpu, AStartReturnsAtOnceAndReadsInTheQueuesOrder) {
    const Queue queue = world().queue();
    const Ring ring(ring_length, queue);
    const Array<int64_t> later(stamped(ring_length, world().rank, 1));
    copy(later.data(), ring_length, SHEAF_INT64, ring.in.data(), ring_length,
         SHEAF_INT64); // loads the kernel
    stall(queue, 100);
    copy(later.data(), ring_length, SHEAF_INT64, ring.out.data(), ring_length, SHEAF_INT64,
         SHEAF_REPLACE, queue);
    ring.exchange.start(queue);
    EXPECT_FALSE(queue.done());
    ring.exchange.finish(queue);
    EXPECT_TRUE(ring.delivered(1));
}

TEST(Gpu, AnEarlyMessageDoesNotOvertakeAKernelThatReadsTheHalo) {
    const Queue queue = world().queue();
    const Ring ring(ring_length, queue);
    const Array<int64_t> seen(iota(ring_length));
    ring.exchange.start(queue);
    stall(queue, 50);
    copy(ring.in.data(), ring_length, SHEAF_INT64, seen.data(), ring_length, SHEAF_INT64,
         SHEAF_REPLACE, queue);
    ring.exchange.finish(queue);
    EXPECT_TRUE(seen.read() == Numbers(ring_length, -1));
    EXPECT_TRUE(ring.delivered());
}

TEST(Gpu, OneLaunchPacksForAllPeersAndOneUnpacks) {
    const Queue queue = world().queue();
    const Array<int64_t> out(stamped(ring_length, world().rank)),
        in(iota(3 * world().size * ring_length));
    const Type strided = Type::vector(ring_length / 2, 1, 2, SHEAF_INT64);
    std::vector<sheaf_message> sends, receives;
    for (int index = 0; index < 3 * world().size; ++index) {
        sends.push_back(make_message(index / 3, 0, out.data(), 1, strided));
        receives.push_back(make_message(index / 3, 0, in.data() + index * ring_length, 1, strided));
    }
    const Exchange exchange = Exchange::create(MPI_COMM_WORLD, sends, receives, queue);
    mock().launches = 0;
    exchange.start(queue);
    const int signals = (exchange.transport(world().ahead()) == SHEAF_TRANSPORT_IPC ||
                         exchange.transport(world().ahead(-1)) == SHEAF_TRANSPORT_IPC)
                            ? 1
                            : 0;
    EXPECT_EQ(mock().launches, 1 + signals);
    exchange.finish(queue);
    EXPECT_EQ(mock().launches, 2 + signals);
    EXPECT_TRUE(refused(sheaf_exchange_start(exchange, Queue::host()), SHEAF_ERR_ARGUMENT,
                        "runs on GPU " + std::to_string(rig().device)));
}

// Queued work writes `out` and reads `in`, as a kernel may under HMM.
struct Pageable {
    Numbers out = iota(ring_length), in = Numbers(ring_length, -1), seen;

    void write_late(sheaf_queue queue) {
        stall(queue, 20);
        queue_host_function(
            queue, [this] { std::ranges::copy(stamped(ring_length, world().rank), out.begin()); });
    }
    void read_late(sheaf_queue queue) {
        stall(queue, 20);
        queue_host_function(queue, [this] { seen = in; });
    }
    [[nodiscard]] bool ordered(const Queue &queue, int sender) const {
        queue.wait();
        return in == stamped(ring_length, sender) && seen == Numbers(ring_length, -1);
    }
};

TEST(Gpu, PageableBuffersOfAnExchangeFollowTheQueue) {
    const Queue queue = world().queue();
    for (const sheaf_queue at_creation : {sheaf_queue{queue}, sheaf_queue{}}) {
        Pageable data;
        const Exchange exchange =
            Ring::between(data.out.data(), data.in.data(), ring_length, at_creation);
        data.write_late(queue);
        exchange.start(queue);
        data.read_late(queue);
        exchange.finish(queue);
        EXPECT_TRUE(data.ordered(queue, world().ahead(-1)));
    }
}

TEST(Gpu, PageableBuffersOfAMessageFollowTheQueue) {
    const Queue queue = world().queue();
    Pageable data;
    sheaf_request send = nullptr;
    data.write_late(queue);
    check(sheaf_isend(data.out.data(), ring_length, SHEAF_INT64, world().ahead(), 0, MPI_COMM_WORLD,
                      queue, &send));
    data.read_late(queue);
    check(sheaf_recv(data.in.data(), ring_length, SHEAF_INT64, world().ahead(-1), 0, MPI_COMM_WORLD,
                     queue, nullptr));
    check(sheaf_request_finish(&send, nullptr));
    EXPECT_TRUE(data.ordered(queue, world().ahead(-1)));
}

TEST(Gpu, PageableMovesFollowAQueueOnlyIfItAsks) {
    const Queue queue = world().queue();
    Pageable data;
    const sheaf_move move = make_move(data.out.data(), ring_length, SHEAF_INT64, data.in.data(),
                                      ring_length, SHEAF_INT64);
    const Plan plan = Plan::create({move});
    stall(queue, 100);
    run(move, queue);
    EXPECT_FALSE(queue.done());
    EXPECT_EQ(queue.option(SHEAF_QUEUE_ORDER_PAGEABLE), 0);

    queue.set_option(SHEAF_QUEUE_ORDER_PAGEABLE, 1);
    for (const bool planned : {false, true}) {
        std::ranges::fill(data.out, 0);
        std::ranges::fill(data.in, -1);
        data.write_late(queue);
        data.read_late(queue);
        planned ? plan.run(queue) : run(move, queue);
        EXPECT_TRUE(data.ordered(queue, world().rank));
    }
}

TEST(Gpu, ASendThatFailsWhileItWaitsHoldsUpNoLaterOne) {
    const Queue queue = world().queue();
    const Array<int64_t> out({1, 2}), in({0});
    const auto send = [&](int64_t index, sheaf_request &request) {
        check(sheaf_isend(out.data() + index, 1, SHEAF_INT64, world().rank, 0, MPI_COMM_WORLD,
                          queue, &request));
    };
    sheaf_request first = nullptr, second = nullptr;
    copy(out.data(), 1, SHEAF_INT64, in.data(), 1, SHEAF_INT64); // loads the kernel
    stall(queue, 100);
    send(0, first);
    rig().mpi_fails = true;
    EXPECT_TRUE(refused(sheaf_request_finish(&first, nullptr), SHEAF_ERR_MPI, "get_errhandler"));
    rig().mpi_fails = false;
    send(1, second);
    check(sheaf_recv(in.data(), 1, SHEAF_INT64, world().rank, 0, MPI_COMM_WORLD, queue, nullptr));
    check(sheaf_request_finish(&second, nullptr));
    EXPECT_EQ(in.read().at(0), 2);
}

// Only the mock has a second GPU.
TEST(TwoGpus, PinnedBuffersAreReadInTheOrderOfAQueueOnEither) {
    mock().pci_addresses = {"0000:01:00.0", "0000:02:00.0"};
    const Queue queue = Queue::create(1);
    mock().pci_addresses.clear();
    const Array<int64_t> out(iota(ring_length), SHEAF_MEMORY_PINNED),
        in(iota(ring_length), SHEAF_MEMORY_PINNED),
        later(stamped(ring_length, world().rank), SHEAF_MEMORY_PINNED);
    const Exchange exchange = Ring::between(out.data(), in.data(), ring_length);
    copy(later.data(), ring_length, SHEAF_INT64, out.data(), ring_length, SHEAF_INT64,
         SHEAF_REPLACE, queue);
    exchange.run(queue);
    EXPECT_TRUE(in.read() == stamped(ring_length, world().ahead(-1)));
}

// With no transport forced. A CUDA-aware MPI's own IPC would fail as well.
TEST(Hidden, WhereOneRankCannotOpenTheHandleBothStage) {
    mock().peers_hidden = world().rank == 0;
    const Ring ring(200000);
    mock().peers_hidden = false;
    ring.exchange.run();
    EXPECT_TRUE(ring.delivered());
    EXPECT_EQ(ring.exchange.transport(world().ahead()), world().rank == 0   ? SHEAF_TRANSPORT_STAGED
                                                        : world().size == 2 ? SHEAF_TRANSPORT_STAGED
                                                                            : SHEAF_TRANSPORT_IPC);
}

} // namespace
} // namespace sheaf::test
