// What a cluster brings: several nodes, hints on communicators, and MPIs that answer differently.
#include "mpi/group.hpp"
#include "mpi/world.hpp"

namespace sheaf::test {
namespace {

bool mpi_takes_device_pointers() {
    int aware = 0;
    check(sheaf_mpi_is_cuda_aware(&aware));
    return aware != 0;
}

TEST(Nodes, NearAndFarPeersShareOneExchange) {
    constexpr int64_t count = 70000; // several pieces
    const Queue queue = world().queue();
    const Array<int64_t> out(iota(count)), in(iota(world().size * count)), total(iota(count));
    std::vector<sheaf_message> sends, receives;
    for (int peer = 0; peer < world().size; ++peer) {
        sends.insert(sends.end(), 2, make_message(peer, 0, out.data(), count, SHEAF_INT64));
        receives.push_back(make_message(peer, 0, in.data() + peer * count, count, SHEAF_INT64));
        receives.push_back(make_message(peer, 0, total.data(), count, SHEAF_INT64, SHEAF_BXOR));
    }
    const Exchange exchange = Exchange::create(MPI_COMM_WORLD, sends, receives, queue);
    const sheaf_transport far = world().on_gpu && mpi_takes_device_pointers()
                                    ? SHEAF_TRANSPORT_CUDA_AWARE
                                    : SHEAF_TRANSPORT_STAGED;
    EXPECT_GT(node_of(world().size - 1), 0);
    for (int peer = 0; peer < world().size; ++peer)
        EXPECT_EQ(exchange.transport(peer), peer == world().rank ? SHEAF_TRANSPORT_SELF
                                            : node_of(peer) == node_of(world().rank)
                                                ? SHEAF_TRANSPORT_IPC
                                                : far);

    Numbers folded = iota(count);
    for (int step = 0; step < 3; ++step) {
        out.write(stamped(count, world().rank, step));
        exchange.run(queue);
        Numbers all;
        for (int peer = 0; peer < world().size; ++peer) {
            const Numbers sent = stamped(count, peer, step);
            all.insert(all.end(), sent.begin(), sent.end());
            std::ranges::transform(folded, sent, folded.begin(), std::bit_xor());
        }
        EXPECT_TRUE(in.read() == all);
        EXPECT_TRUE(total.read() == folded);
    }
}

// All nodes have their GPUs at the same addresses.
TEST(NodeBinding, EachNodeSpreadsItsOwnRanks) {
    mock().pci_addresses = {"0000:f1:00.0", "0000:f2:00.0"};
    const int device = bind_device(MPI_COMM_WORLD);
    mock().pci_addresses.clear();
    mock().current = rig().device;
    EXPECT_EQ(device, world().rank % rig().ranks_on_a_node);
}

// The MPI gives the wrong answer, and SHEAF_CUDA_AWARE the right one.
TEST(Overridden, TheSettingDecidesWhetherMpiTakesDevicePointers) {
    EXPECT_TRUE(rig().mpi_lies);
    EXPECT_EQ(mpi_takes_device_pointers(), mock().processor_access);
}

TEST(Gpu, AskingWhetherMpiIsCudaAwareLeavesItAsItWas) {
    Ring(10).exchange.run();
    mpi_takes_device_pointers();
    for (int round = 0; round < 20; ++round) {
        int ranks = 1;
        MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        EXPECT_EQ(ranks, world().size);
    }
    EXPECT_LE(rig().tool_sessions, mpi::runs_on_open_mpi() ? 1 : 0);
}

TEST(Exchange, TakesNoAssertionFromTheCallersCommunicator) {
    const std::array keys{"mpi_assert_allow_overtaking", "mpi_assert_no_any_source",
                          "mpi_assert_no_any_tag", "mpi_assert_exact_length"};
    MPI_Info info = MPI_INFO_NULL;
    MPI_Comm hinted = MPI_COMM_NULL;
    MPI_Info_create(&info);
    for (const char *key : keys)
        MPI_Info_set(info, key, "true");
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &hinted);
    MPI_Info_free(&info);

    MPI_Comm_get_info(mpi::Group(hinted).comm(), &info);
    for (const char *key : keys) {
        std::array<char, 16> value{};
        int found = 0;
#if MPI_VERSION >= 4
        int room = value.size();
        MPI_Info_get_string(info, key, &room, value.data(), &found);
#else
        MPI_Info_get(info, key, value.size() - 1, value.data(), &found);
#endif
        EXPECT_STRNE(value.data(), "true") << key;
    }
    MPI_Info_free(&info);

    constexpr int64_t count = 100000;
    const Array<int64_t> out(stamped(count, world().rank)), in(iota(count));
    Exchange::create(hinted, {make_message(world().ahead(), 0, out.data(), count, SHEAF_INT64)},
                     {make_message(world().ahead(-1), 0, in.data(), count, SHEAF_INT64)})
        .run();
    EXPECT_TRUE(in.read() == stamped(count, world().ahead(-1)));
    MPI_Comm_free(&hinted);
}

} // namespace
} // namespace sheaf::test
