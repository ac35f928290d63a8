// How much memory exchanges take, and which copies they spare.
#include "mpi/world.hpp"

#include <list>

namespace sheaf::test {
namespace {

int64_t buffer_bytes(const Exchange &exchange) {
    return exchange.info().device_bytes + exchange.info().host_bytes;
}

TEST(Memory, ADirectCopyHasNoBufferAndOneLaunch) {
    const Queue queue = world().queue();
    const Array<int64_t> out(iota(6000)), in(Numbers(3000));
    const auto create = [&](int flags) {
        return Exchange::create(
            MPI_COMM_WORLD,
            {make_message(world().rank, 0, out.data(), 1, Type::vector(3000, 1, 2, SHEAF_INT64))},
            {make_message(world().rank, 0, in.data(), 3000, SHEAF_INT64)}, queue,
            make_exchange_options(flags));
    };
    EXPECT_GE(buffer_bytes(create(0)), 24000);
    const Exchange direct = create(SHEAF_EXCHANGE_DIRECT_COPY);
    EXPECT_EQ(buffer_bytes(direct), 0);
    EXPECT_EQ(direct.transport(world().rank), SHEAF_TRANSPORT_SELF);
    mock().launches = 0;
    direct.start(queue);
    EXPECT_TRUE(in.read() == Numbers(3000));
    direct.finish(queue);
    EXPECT_EQ(mock().launches, world().on_gpu ? 1 : 0);
    EXPECT_EQ(in.read().back(), 5998);

    direct.rebind({out.data() + 1}, {});
    direct.run(queue);
    EXPECT_EQ(in.read().back(), 5999);
}

// The second of two small blocks lies within its allocation.
TEST(Memory, ARankOpensTheSharedBlockOfAnother) {
    if (!world().on_gpu || rig().opencl || world().size < 2 || mock().peers_hidden)
        GTEST_SKIP() << "it needs two ranks with CUDA IPC";
    sheaf_ipc_handle handle{};
    const PoolBlock first = PoolBlock::shared(8, rig().device, handle),
                    own = PoolBlock::shared(8, rig().device, handle);
    int64_t number = world().rank;
    raw_copy(own.data(), &number, sizeof number);
    MPI_Sendrecv_replace(&handle, sizeof handle, MPI_BYTE, world().ahead(), 0, world().ahead(-1), 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const Queue queue = Queue::create(rig().device, SHEAF_STREAM_NON_BLOCKING);
    const PoolBlock opened = PoolBlock::open(handle, rig().device);
    copy(opened.data(), 1, SHEAF_INT64, &number, 1, SHEAF_INT64, SHEAF_REPLACE, queue);
    queue.wait();
    EXPECT_EQ(number, world().ahead(-1));
    barrier();

    handle = {};
    sheaf_block block = nullptr;
    EXPECT_EQ(sheaf_block_open(&handle, rig().device, &block), SHEAF_ERR_ARGUMENT);
}

// The second communicator numbers the ranks backwards.
TEST(Memory, ExchangesOnTwoCommunicatorsShareAndTakeTurns) {
    constexpr int64_t count = 1 << 14;
    const int size = world().size;
    const Queue queue = world().queue();
    MPI_Comm reversed = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world().rank, &reversed);
    const Array<int64_t> first(stamped(size * count, world().rank)), second(iota(size * count)),
        third(iota(size * count));
    const auto all_to_all = [&](MPI_Comm comm, const int64_t *from, int64_t *into,
                                sheaf_exchange share_with) {
        std::vector<sheaf_message> sends, receives;
        for (int rank = 0; rank < size; ++rank) {
            const int peer = comm == reversed ? size - 1 - rank : rank;
            sends.push_back(make_message(peer, 0, from + rank * count, count, SHEAF_INT64));
            receives.push_back(make_message(peer, 0, into + rank * count, count, SHEAF_INT64));
        }
        return Exchange::create(comm, sends, receives, queue, make_exchange_options(0, share_with));
    };
    Exchange there = all_to_all(MPI_COMM_WORLD, first.data(), second.data(), nullptr);
    const int64_t alone = buffer_bytes(there);
    // An OpenCL kernel cannot pack into pinned memory, so a message has a buffer on each side.
    EXPECT_LE(alone, (rig().opencl ? 4 : 2) * 8 * size * count + 4096);
    const Exchange back = all_to_all(reversed, second.data(), third.data(), there);
    EXPECT_EQ(buffer_bytes(back), alone);

    there.start(queue);
    EXPECT_TRUE(refused(sheaf_exchange_start(back, queue), SHEAF_ERR_ARGUMENT,
                        "shares its message buffers is started"));
    there.finish(queue);
    back.run(queue);
    EXPECT_TRUE(third.read() == first.read());
    there = {};
    third.write(iota(size * count));
    back.run(queue);
    EXPECT_TRUE(third.read() == first.read());
    MPI_Comm_free(&reversed);
}

TEST(SmallExchanges, FourHundredShareTheirBlocks) {
    if (gpu_is_shared() && !rig().mocked)
        GTEST_SKIP() << "it watches the free memory of a GPU that others use";
    const Queue queue = world().queue();
    const Ring first(128, queue);
    const Array<int64_t> in(iota(int64_t{400} * 128));
    barrier();
    const int64_t before = device_bytes();
    barrier();
    std::list<Exchange> all;
    for (int64_t index = 0; index < 400; ++index)
        all.push_back(Ring::between(first.out.data(), in.data() + 128 * index, 128, queue));
    Numbers wanted;
    for (const Exchange &exchange : all) {
        exchange.start(queue);
        std::ranges::copy(stamped(128, world().ahead(-1)), std::back_inserter(wanted));
    }
    for (const Exchange &exchange : all)
        exchange.finish(queue);
    EXPECT_TRUE(in.read() == wanted);
    barrier();
    EXPECT_LE((device_bytes() - before) / (rig().mocked ? 1 : world().size), 16 << 20);
    barrier();
}

} // namespace
} // namespace sheaf::test
