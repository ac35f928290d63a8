// One rank's mistake fails every rank, and touches nothing.
#include "mpi/world.hpp"

#include <thread>

namespace sheaf::test {
namespace {

struct Arguments {
    std::vector<sheaf_message> sends, receives;
    sheaf_exchange *out;
};

// The last rank alone spoils a good ring.
testing::AssertionResult all_refuse(const std::function<void(Arguments &)> &spoil,
                                    const std::string &words,
                                    sheaf_status status = SHEAF_ERR_ARGUMENT) {
    const Array<int64_t> out(iota(8)), in(Numbers(8, -1));
    sheaf_exchange exchange = nullptr;
    Arguments given{{make_message(world().ahead(), 7, out.data(), 4, SHEAF_INT64)},
                    {make_message(world().ahead(-1), 7, in.data(), 4, SHEAF_INT64)},
                    &exchange};
    if (world().ahead() == 0)
        spoil(given);
    const sheaf_status got = sheaf_exchange_create_f(
        FORTRAN_HANDLE(Comm, MPI_COMM_WORLD), std::ssize(given.sends), given.sends.data(),
        std::ssize(given.receives), given.receives.data(), nullptr, given.out);
    if (exchange != nullptr || in.read() != Numbers(8, -1))
        return testing::AssertionFailure() << "something was written";
    return refused(got, status, words);
}

std::string from(int rank) {
    return "from peer " + std::to_string((rank + world().size) % world().size) + " with tag ";
}

TEST(Refusal, OfAMismatchNamesPeerAndTag) {
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.receives[0].count = 5; },
                           from(-2) + "7 takes 40 bytes, but the send has 32"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.sends[0].count = 5; },
                           from(-1) + "7 takes 32 bytes, but the send has 40"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.sends.clear(); },
                           "no send matches a receive " + from(-1) + "7"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.receives.clear(); },
                           "no receive matches a send " + from(-2) + "7"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.sends[0].tag = 3; },
                           "no receive matches a send " + from(-1) + "3"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.receives.push_back(a.receives[0]); },
                           "no send matches a receive " + from(-2) + "7"));
    EXPECT_TRUE(all_refuse(
        [](Arguments &a) { a.receives[0].type = SHEAF_DOUBLE, a.receives[0].op = SHEAF_SUM; },
        "other kinds"));
    int64_t count = 0;
    EXPECT_TRUE(
        all_refuse([&](Arguments &a) { a.receives[0].received = &count; }, "does not vary"));
}

// Members of 8 bytes, in a row.
Type record(const std::vector<sheaf_type> &members, const Numbers &lengths) {
    Numbers offsets;
    int64_t end = 0;
    for (size_t index = 0; index < members.size(); ++index) {
        int64_t bytes = 0;
        check(sheaf_type_size(members[index], &bytes));
        offsets.push_back(std::exchange(end, end + lengths[index] * bytes));
    }
    return Type::structure(lengths, offsets, members);
}

TEST(Refusal, OfArithmeticGoesByTheOrderOfKindsAndNotByTheNesting) {
    const Type pair = record({SHEAF_INT64, SHEAF_DOUBLE}, {1, 1}),
               swapped = record({SHEAF_DOUBLE, SHEAF_INT64}, {1, 1});
    const Array<int64_t> out(Numbers(24, 0)), in(Numbers(24, 0));
    const auto create = [&](const Type &type, int64_t count) {
        const sheaf_message send = make_message(world().ahead(), 0, out.data(), 12, pair),
                            receive = make_message(world().ahead(-1), 0, in.data(), count, type,
                                                   SHEAF_SUM);
        sheaf_exchange exchange = nullptr;
        const sheaf_status status =
            sheaf_exchange_create(MPI_COMM_WORLD, 1, &send, 1, &receive, nullptr, &exchange);
        if (status == SHEAF_SUCCESS)
            check(sheaf_exchange_free(&exchange));
        return status;
    };
    EXPECT_EQ(create(record({pair}, {3}), 4), SHEAF_SUCCESS);
    EXPECT_EQ(create(record({SHEAF_INT64, swapped, SHEAF_DOUBLE}, {1, 5, 1}), 2), SHEAF_SUCCESS);
    EXPECT_TRUE(refused(create(swapped, 12), SHEAF_ERR_ARGUMENT, "another order"));
    EXPECT_TRUE(
        refused(create(record({pair, swapped}, {11, 1}), 1), SHEAF_ERR_ARGUMENT, "another order"));
    EXPECT_TRUE(refused(create(record({SHEAF_INT64, SHEAF_DOUBLE}, {2, 2}), 6), SHEAF_ERR_ARGUMENT,
                        "another order"));
}

TEST(Refusal, OfABadArgumentNamesIt) {
    const std::string rank = "on rank " + std::to_string(world().size - 1) + ", ";
    EXPECT_TRUE(
        all_refuse([](Arguments &a) { a.sends[0].count = -1; },
                   rank + "sends[0]: count is -1, and must not be negative (peer 0, tag 7)"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.sends[0].peer = 99; }, "peer is 99"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.receives[0].peer = MPI_ANY_SOURCE; },
                           "receives[0]: peer is"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.receives[0].tag = -1; }, "tag is -1"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.receives[0].buffer = nullptr; }, "buffer is null"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.sends[0].type = nullptr; }, "type is null"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.sends[0].op = SHEAF_SUM; }, "only a receive"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.receives[0].op = SHEAF_MINLOC; },
                           "not defined on SHEAF_INT64"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.sends[0].struct_size = 0; }, "struct_size"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.out = nullptr; }, rank + "out is null"));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.sends[0].count = INT64_MAX / 2; }, "64 bits",
                           SHEAF_ERR_OVERFLOW));
}

TEST(Refusal, OfAnAppendThatContinuesNoSeries) {
    const Array<int64_t> zeros(Numbers(4));
    const sheaf_indices range = make_range(zeros.data(), 8), list = make_indices(zeros.data(), 8);
    const auto series_refused =
        [&](const std::function<void(sheaf_message &, sheaf_message &)> &spoil) {
            return all_refuse(
                [&](Arguments &a) {
                    a.receives.push_back(a.receives[0]);
                    a.receives[0].indices = &range;
                    a.receives[1].peer = MPI_PROC_NULL;
                    a.receives[1].flags = SHEAF_MESSAGE_APPEND;
                    spoil(a.receives[0], a.receives[1]);
                },
                "receives[");
        };
    using M = sheaf_message;
    EXPECT_TRUE(series_refused([&](M &, M &next) { next.buffer = zeros.data(); }));
    EXPECT_TRUE(series_refused([&](M &, M &next) { next.type = SHEAF_UINT64; }));
    EXPECT_TRUE(series_refused([&](M &, M &next) { next.indices = &range; }));
    EXPECT_TRUE(series_refused([&](M &head, M &) { head.indices = &list; }));
    EXPECT_TRUE(series_refused([&](M &head, M &) { head.flags = SHEAF_MESSAGE_APPEND; }));
    EXPECT_TRUE(all_refuse([](Arguments &a) { a.receives[0].flags = 4; }, "flags"));
}

TEST(Refusal, OfAnotherMpisHandlesReadsNone) {
    const int other = SHEAF_MPI_ABI == 1 ? 2 : 1;
    const void *const wild = reinterpret_cast<const void *>(8);
    sheaf_type type = nullptr;
    sheaf_exchange exchange = nullptr;
    int device = 0;
    const std::string words = other == 1 ? "compiled for MPICH" : "compiled for Open MPI";
    EXPECT_TRUE(refused(sheaf_type_from_mpi_abi(other, wild, &type), SHEAF_ERR_MPI, words));
    EXPECT_TRUE(
        refused(sheaf_exchange_create_abi(other, wild, 0, nullptr, 0, nullptr, nullptr, &exchange),
                SHEAF_ERR_MPI, words));
    EXPECT_TRUE(refused(sheaf_send_abi(other, nullptr, 0, SHEAF_BYTE, 0, 0, wild, nullptr),
                        SHEAF_ERR_MPI, words));
    EXPECT_TRUE(refused(sheaf_bind_device_abi(other, wild, &device), SHEAF_ERR_MPI, words));
    EXPECT_TRUE(
        refused(sheaf_bind_device(MPI_COMM_NULL, &device), SHEAF_ERR_ARGUMENT, "MPI_COMM_NULL"));
}

TEST(Refusal, OfACallOutOfTurnLeavesTheExchangeWorking) {
    const Ring ring(10);
    sheaf_exchange handle = ring.exchange;
    const void *null = nullptr;
    sheaf_transport transport{};
    EXPECT_TRUE(ring.exchange.test());
    EXPECT_TRUE(refused(sheaf_exchange_rebind(handle, 2, &null, 0, nullptr), SHEAF_ERR_ARGUMENT,
                        "must hold 1"));
    EXPECT_TRUE(refused(sheaf_exchange_rebind(handle, 1, &null, 0, nullptr), SHEAF_ERR_ARGUMENT,
                        "sends[0]: buffer is null"));
    EXPECT_TRUE(refused(sheaf_exchange_transport(handle, 99, &transport), SHEAF_ERR_ARGUMENT,
                        "peer is 99"));
    std::thread([&] {
        EXPECT_TRUE(
            refused(sheaf_exchange_start(handle, nullptr), SHEAF_ERR_MPI, "MPI_THREAD_SERIALIZED"));
    }).join();
    ring.exchange.start();
    EXPECT_TRUE(
        refused(sheaf_exchange_start(handle, nullptr), SHEAF_ERR_ARGUMENT, "already started"));
    EXPECT_TRUE(refused(sheaf_exchange_rebind(handle, 0, nullptr, 0, nullptr), SHEAF_ERR_ARGUMENT,
                        "finished first"));
    if (world().rank != 0)
        ring.exchange.finish();
    EXPECT_TRUE(refused(sheaf_exchange_free(&handle), SHEAF_ERR_ARGUMENT,
                        "on rank 0, exchange is started"));
    ring.exchange.finish();
    EXPECT_TRUE(ring.delivered());
}

TEST(Gpu, ALackOfMemoryOnOneRankFailsAll) {
    EXPECT_TRUE(all_refuse([](Arguments &) { mock().out_of_memory = true; }, "memory",
                           SHEAF_ERR_NO_MEMORY));
    mock().out_of_memory = false;
    const Ring ring(4);
    ring.exchange.run();
    EXPECT_TRUE(ring.delivered());
}

TEST(Unaware, AForcedTransportThatCannotWorkIsAnError) {
    EXPECT_TRUE(
        all_refuse([](Arguments &) {}, "is not CUDA-aware in this run", SHEAF_ERR_UNSUPPORTED));
}

TEST(Teardown, AfterFinalizeHandlesAreFreedOrLeft) {
    const Queue queue = world().queue();
    const Ring freed(100, queue);
    static const auto *const left = new Ring(100);
    freed.exchange.run(queue);
    left->exchange.run();
    barrier();
    MPI_Finalize();
    EXPECT_TRUE(refused(sheaf_exchange_start(freed.exchange, queue), SHEAF_ERR_MPI,
                        "MPI_Finalize has been called"));
    EXPECT_TRUE(freed.delivered());
}

} // namespace
} // namespace sheaf::test
