// Exchanges and the order of a GPU's queue, on a real GPU or the mock.
#include "mpi/world.hpp"

namespace sheaf::test {
namespace {

constexpr int64_t count = 5000;

TEST(Gpu, AStartReturnsAtOnceAndReadsInTheQueuesOrder) {
    const Queue queue = world().queue();
    const Ring ring(count, queue);
    const Array<int64_t> later(stamped(count, world().rank, 1));
    copy(later.data(), count, SHEAF_INT64, ring.in.data(), count, SHEAF_INT64); // loads the kernel
    stall(queue, 100);
    copy(later.data(), count, SHEAF_INT64, ring.out.data(), count, SHEAF_INT64, SHEAF_REPLACE,
         queue);
    ring.exchange.start(queue);
    EXPECT_FALSE(queue.done());
    ring.exchange.finish(queue);
    EXPECT_TRUE(ring.delivered(1));
}

TEST(Gpu, AnEarlyMessageDoesNotOvertakeAKernelThatReadsTheHalo) {
    const Queue queue = world().queue();
    const Ring ring(count, queue);
    const Array<int64_t> seen(iota(count));
    ring.exchange.start(queue);
    stall(queue, 50);
    copy(ring.in.data(), count, SHEAF_INT64, seen.data(), count, SHEAF_INT64, SHEAF_REPLACE, queue);
    ring.exchange.finish(queue);
    EXPECT_TRUE(seen.read() == Numbers(count, -1));
    EXPECT_TRUE(ring.delivered());
}

TEST(Gpu, OneLaunchPacksForAllPeersAndOneUnpacks) {
    const Queue queue = world().queue();
    const Array<int64_t> out(stamped(count, world().rank)), in(iota(3 * world().size * count));
    const Type strided = Type::vector(count / 2, 1, 2, SHEAF_INT64);
    std::vector<sheaf_message> sends, receives;
    for (int index = 0; index < 3 * world().size; ++index) {
        sends.push_back(make_message(index / 3, 0, out.data(), 1, strided));
        receives.push_back(make_message(index / 3, 0, in.data() + index * count, 1, strided));
    }
    const Exchange exchange = Exchange::create(MPI_COMM_WORLD, sends, receives, queue);
    rig().launches = 0;
    exchange.start(queue);
    EXPECT_EQ(rig().launches, 1);
    exchange.finish(queue);
    EXPECT_EQ(rig().launches, 2);
    EXPECT_TRUE(refused(sheaf_exchange_start(exchange, Queue::host()), SHEAF_ERR_ARGUMENT,
                        "runs on GPU 0"));
}

// Only the mock has a second GPU.
TEST(TwoGpus, PinnedBuffersAreReadInTheOrderOfAQueueOnEither) {
    rig().pci_addresses = {"0000:01:00.0", "0000:02:00.0"};
    const Queue queue = Queue::create(1);
    rig().pci_addresses.clear();
    const Array<int64_t> out(iota(count), SHEAF_MEMORY_PINNED),
        in(iota(count), SHEAF_MEMORY_PINNED),
        later(stamped(count, world().rank), SHEAF_MEMORY_PINNED);
    const Exchange exchange = Ring::between(out.data(), in.data(), count);
    copy(later.data(), count, SHEAF_INT64, out.data(), count, SHEAF_INT64, SHEAF_REPLACE, queue);
    exchange.run(queue);
    EXPECT_TRUE(in.read() == stamped(count, world().ahead(-1)));
}

// With no transport forced, over an MPI that is not CUDA-aware in this run.
TEST(Hidden, WhereOneRankCannotOpenTheHandleBothStage) {
    rig().peers_hidden = world().rank == 0;
    const Ring ring(200000);
    rig().peers_hidden = false;
    ring.exchange.run();
    EXPECT_TRUE(ring.delivered());
    EXPECT_EQ(ring.exchange.transport(world().ahead()), world().rank == 0   ? SHEAF_TRANSPORT_STAGED
                                                        : world().size == 2 ? SHEAF_TRANSPORT_STAGED
                                                                            : SHEAF_TRANSPORT_IPC);
}

} // namespace
} // namespace sheaf::test
