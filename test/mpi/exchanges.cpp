// What an exchange promises, on the host and on a GPU alike.
#include "mpi/world.hpp"

#include <filesystem>
#include <set>
#include <thread>

namespace sheaf::test {
namespace {

TEST(Exchange, TakesTheTransportThatItShould) {
    const Ring ring(100);
    ring.exchange.run();
    EXPECT_TRUE(ring.delivered());
    EXPECT_EQ(ring.exchange.transport(world().ahead()),
              world().size == 1                                     ? SHEAF_TRANSPORT_SELF
              : world().transport == "cuda-aware" && world().on_gpu ? SHEAF_TRANSPORT_CUDA_AWARE
              : world().transport == "nccl" && world().on_gpu       ? SHEAF_TRANSPORT_NCCL
              : node_of(world().ahead()) != node_of(world().rank) || rig().opencl ||
                      (mock().devices > 1 && !mock().peer_access)
                  ? SHEAF_TRANSPORT_STAGED
              : world().transport.empty() || world().transport == "ipc" ? SHEAF_TRANSPORT_IPC
                                                                        : SHEAF_TRANSPORT_STAGED);
}

TEST(Exchange, ManyInFlightCarryNewDataInEachRound) {
    constexpr int64_t messages = 16, count = (2 << 20) / 8;
    // The full case costs a minute with every transport on every number of ranks.
    const int steps =
        world().size == 2 && world().transport == "staged" && world().on_gpu ? 100 : 3;
    const Queue queue = world().queue();
    const Array<int64_t> out(stamped(messages * count, world().rank)), in(iota(messages * count)),
        increments(Numbers(messages * count, int64_t{1} << 32));
    std::vector<sheaf_message> sends, receives;
    for (int64_t index = 0; index < messages; ++index) {
        sends.push_back(
            make_message(world().ahead(), 0, out.data() + index * count, count, SHEAF_INT64));
        receives.push_back(
            make_message(world().ahead(-1), 0, in.data() + index * count, count, SHEAF_INT64));
    }
    const Exchange exchange = Exchange::create(MPI_COMM_WORLD, sends, receives, queue);
    Numbers wanted = stamped(messages * count, world().ahead(-1));
    for (int step = 0; step < steps; ++step) {
        exchange.start(queue);
        copy(increments.data(), messages * count, SHEAF_INT64, out.data(), messages * count,
             SHEAF_INT64, SHEAF_SUM, queue);
        exchange.finish(queue);
        EXPECT_TRUE(in.read() == wanted) << step;
        for (int64_t &number : wanted)
            number += int64_t{1} << 32;
    }
}

// Nothing waits for the queues between steps, so a fast rank could overrun a slow one's box.
TEST(Exchange, AChainOfOneWayStepsLosesNone) {
    constexpr int64_t count = 3000, steps = 30;
    const std::array queues{world().queue(), world().queue()};
    const Array<int64_t> out(stamped(count * steps, world().rank)), in(Numbers(count * steps, -1));
    const bool first = world().rank == 0 && world().size > 1,
               last = world().ahead() == 0 && world().size > 1;
    const Exchange exchange = Exchange::create(
        MPI_COMM_WORLD,
        {make_message(last ? MPI_PROC_NULL : world().ahead(), 0, out.data(), count, SHEAF_INT64)},
        {make_message(first ? MPI_PROC_NULL : world().ahead(-1), 0, in.data(), count, SHEAF_INT64)},
        queues[0]);
    for (int64_t step = 0; step < steps; ++step) {
        exchange.rebind({out.data() + step * count}, {in.data() + step * count});
        exchange.start(queues[0]);
        if (world().on_gpu && step % 7 == 0)
            stall(queues[1], 3);
        else if (step % 7 == world().rank)
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
        exchange.finish(queues[1]);
    }
    EXPECT_TRUE(in.read() ==
                (first ? Numbers(count * steps, -1) : stamped(count * steps, world().ahead(-1))));
}

// The sends' tags are in no order.
TEST(ManyMessages, AHundredThousandAreMatched) {
    constexpr int64_t count = 100000;
    const Queue queue = world().queue();
    const Array<int64_t> out(stamped(4 * count, world().rank)), in(Numbers(4 * count, -1));
    const Type alternate = Type::vector(2, 1, 2, SHEAF_INT64);
    std::vector<sheaf_message> sends, receives;
    Numbers wanted(4 * count, -1);
    for (int64_t box = 0; box < count; ++box) {
        const auto tag = static_cast<int>(box * 7919 % count);
        sends.push_back(make_message(world().ahead(), tag, out.data() + 4 * box, 1, alternate));
        receives.push_back(make_message(world().ahead(-1), static_cast<int>(box),
                                        in.data() + 4 * box, 1, alternate));
        for (const int64_t cell : {0, 2})
            wanted[static_cast<size_t>(4 * tag + cell)] =
                stamped(1, world().ahead(-1))[0] + 4 * box + cell;
    }
    Exchange::create(MPI_COMM_WORLD, sends, receives, queue).run(queue);
    EXPECT_TRUE(in.read() == wanted);
}

TEST(Exchange, OnlyTheFinishWritesAndOneBufferServesBothWays) {
    const Array<int64_t> both(stamped(500, world().rank));
    const Exchange exchange = Ring::between(both.data(), both.data(), 500);
    const Ring other(1);
    exchange.start();
    other.exchange.run(); // advances the first too
    barrier();
    EXPECT_EQ(both.read(), stamped(500, world().rank));
    exchange.finish();
    EXPECT_EQ(both.read(), stamped(500, world().ahead(-1)));
}

TEST(Exchange, KeepsToItsOwnCommunicator) {
    int64_t stray = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&stray, 1, MPI_INT64_T, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    const Ring ring(1);
    ring.exchange.run();
    const int64_t mine = 77;
    MPI_Send(&mine, 1, MPI_INT64_T, world().rank, 5, MPI_COMM_WORLD);
    wait_for(request);
    EXPECT_EQ(stray, 77);
    EXPECT_TRUE(ring.delivered());
}

// The peer starts only once a plain message is through, for which this rank must call MPI.
TEST(Exchange, ALoopOfTestsAdvancesTheCallersOwnMessages) {
    const Ring ring(1);
    const bool waiter = world().rank == 0;
    Numbers plain = stamped(1 << 18, world().rank);
    MPI_Request request = MPI_REQUEST_NULL;
    if (world().size > 1 && world().rank < 2)
        waiter ? MPI_Irecv(plain.data(), 1 << 18, MPI_INT64_T, 1, 0, MPI_COMM_WORLD, &request)
               : MPI_Issend(plain.data(), 1 << 18, MPI_INT64_T, 0, 0, MPI_COMM_WORLD, &request);
    if (!waiter)
        wait_for(std::exchange(request, MPI_REQUEST_NULL));
    ring.exchange.start();
    while (!ring.exchange.test())
        std::this_thread::yield();
    wait_for(request);
    EXPECT_TRUE(ring.delivered());
    EXPECT_TRUE(plain == stamped(1 << 18, waiter ? world().ahead() : world().rank));
}

template <class Index>
void check_varying_sends(bool scattered, int flags = 0) {
    constexpr int64_t capacity = 3000, bound = 4000;
    const auto count_of = [](int rank, int step) {
        return std::array<int64_t, 5>{7, capacity, 0, 1, 1234}.at(static_cast<size_t>(rank + step) %
                                                                  5);
    };
    const auto list_of = [](int rank, int step) {
        std::vector<Index> list;
        for (const int64_t entry : iota(capacity))
            list.push_back(static_cast<Index>((entry * 7 + rank + step) % bound));
        return list;
    };
    const Queue queue = world().queue();
    const Type triple = Type::contiguous(3, SHEAF_INT64);
    const Array<int64_t> particles(stamped(3 * bound, world().rank)), arrivals(iota(3 * bound)),
        fixed(iota(2)), counts(Numbers{-1, -1});
    const Array<Index> picked(list_of(0, 0)), used(std::vector<Index>{0}), holes(list_of(5, 5));
    const sheaf_indices leaving = make_indices(picked.data(), bound, used.data());
    sheaf_indices filling = make_indices(holes.data(), bound);
    filling.unique = 1;
    std::array sends{make_message(world().ahead(), 1, particles.data(), capacity, triple),
                     make_message(world().ahead(), 2, particles.data(), 2, SHEAF_INT64)};
    std::array receives{make_message(world().ahead(-1), 1, arrivals.data(), capacity, triple),
                        make_message(MPI_PROC_NULL, 1, nullptr, capacity, triple),
                        make_message(world().ahead(-1), 2, fixed.data(), 2, SHEAF_INT64)};
    sends[0].indices = &leaving;
    receives[0].indices = scattered ? &filling : nullptr;
    receives[0].received = counts.data();
    receives[1].received = counts.data() + 1;
    const Exchange exchange =
        Exchange::create(MPI_COMM_WORLD, sends, receives, queue, make_exchange_options(flags));

    const Numbers theirs = stamped(3 * bound, world().ahead(-1));
    Numbers wanted = iota(3 * bound);
    for (int step = 0; step < 6; ++step) {
        picked.write(list_of(world().rank, step));
        used.write({static_cast<Index>(count_of(world().rank, step))});
        exchange.run(queue);
        queue.wait();
        const int64_t count = count_of(world().ahead(-1), step);
        const auto from = list_of(world().ahead(-1), step), to = list_of(5, 5);
        for (size_t entry = 0; entry < static_cast<size_t>(count); ++entry)
            std::copy_n(theirs.begin() + 3 * from[entry], 3,
                        wanted.begin() + 3 * (scattered ? to[entry] : static_cast<int64_t>(entry)));
        EXPECT_EQ(counts.read(), (Numbers{count, 0}));
        EXPECT_TRUE(arrivals.read() == wanted) << step;
        EXPECT_EQ(fixed.read(), stamped(2, world().ahead(-1)));
    }

    used.write({capacity + 1});
    exchange.start();
    EXPECT_EQ(sheaf_exchange_finish(exchange, nullptr), SHEAF_ERR_ARGUMENT);
    EXPECT_TRUE(arrivals.read() == wanted);
    used.write({0});
    exchange.run();
    EXPECT_EQ(counts.read(), (Numbers{0, 0}));
}

TEST(Exchange, SizesVaryWithIndexLists) {
    check_varying_sends<int32_t>(false);
    check_varying_sends<int32_t>(true);
    check_varying_sends<int64_t>(false);
    check_varying_sends<int64_t>(true);
}

TEST(Exchange, SizesVaryInADirectCopyToo) {
    check_varying_sends<int32_t>(false, SHEAF_EXCHANGE_DIRECT_COPY);
    check_varying_sends<int64_t>(true, SHEAF_EXCHANGE_DIRECT_COPY);
}

TEST(Exchange, FollowsAReusedAddressAndDoesNotGrow) {
    const int steps =
        world().size <= 2 && world().transport != "cuda-aware" && world().transport != "nccl" ? 1000
                                                                                              : 20;
    const int64_t before = [&] {
        Ring(1000).exchange.run();
        return heap_bytes();
    }();
    const int64_t device_before = world().on_gpu ? (barrier(), device_bytes()) : 0;
    for (int step = 0; step < steps; ++step) {
        const Ring ring(1000);
        ring.out.write(stamped(1000, world().rank, step));
        ring.exchange.run();
        EXPECT_TRUE(ring.delivered(step));
    }
    barrier();
    EXPECT_LT(heap_bytes() - before, 2 << 20);
    EXPECT_LT(world().on_gpu && !gpu_is_shared() ? device_bytes() - device_before : 0, 16 << 20);
    barrier();
}

// So a rank that is killed leaves nothing, and nobody can open its message buffers. Only the
// process's flags keep a descriptor.
TEST(Exchange, HasNoFileAndNoOpenDescriptor) {
    const auto reachable = [] {
        std::multiset<std::string> names;
        std::error_code gone;
        for (const char *folder : {"/dev/shm", "/tmp", "/proc/self/fd"})
            for (const auto &entry : std::filesystem::directory_iterator(folder))
                if (const std::string name = entry.is_symlink(gone) ? read_symlink(entry, gone)
                                                                    : entry.path().filename();
                    name.starts_with("sheaf") || name.starts_with("/memfd:sheaf"))
                    names.insert(name);
        return names;
    };
    Ring(1).exchange.run();
    const auto before = reachable();
    const Ring ring(100000);
    ring.exchange.run();
    EXPECT_EQ(reachable(), before);
}

TEST(Threads, EachRunsItsOwnExchangeAndMessages) {
    int level = 0;
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE)
        GTEST_SKIP() << "this MPI lacks MPI_THREAD_MULTIPLE";
    const std::array<Ring, 3> rings{Ring(10), Ring(5000), Ring(100000)};
    std::vector<std::jthread> threads;
    for (const Ring &ring : rings)
        threads.emplace_back([&ring] {
            const Queue queue = world().queue();
            const auto tag = static_cast<int>(ring.count % 1009);
            for (int step = 0; step < 20; ++step) {
                ring.out.write(stamped(ring.count, world().rank, step));
                sheaf_request request = nullptr;
                if (step % 2 == 0) {
                    ring.exchange.run(queue);
                } else {
                    check(sheaf_irecv(ring.in.data(), ring.count, SHEAF_INT64, world().ahead(-1),
                                      tag, MPI_COMM_WORLD, queue, &request));
                    check(sheaf_send(ring.out.data(), ring.count, SHEAF_INT64, world().ahead(), tag,
                                     MPI_COMM_WORLD, queue));
                    check(sheaf_request_finish(&request, nullptr));
                }
                EXPECT_TRUE(ring.delivered(step));
            }
        });
}

TEST(Long, AHundredThousandStepsGrowNoMemory) {
    const Queue queue = world().queue();
    const Ring ring(128, queue);
    const auto memory_after = [&](int steps) {
        for (int step = 0; step < steps; ++step)
            ring.exchange.run(queue);
        queue.wait();
        barrier();
        const std::pair now(heap_bytes(), world().on_gpu ? device_bytes() : 0);
        barrier();
        return now;
    };
    const auto before = memory_after(1000), after = memory_after(100000);
    EXPECT_LT(after.first - before.first, 50000);
    EXPECT_EQ(after.second, before.second);
    EXPECT_TRUE(ring.delivered());
}

TEST(Long, AMessageAboveTwoGibibytes) {
    constexpr int64_t rows = (int64_t{1} << 15) + 3, row = 8192 + 1, chunk = 1024;
    const bool sender = world().rank == 0, receiver = world().rank == 1 % world().size;
    // Few rows, sent over and over, so that only the receiver needs much memory.
    const Type repeated = Type::hvector(rows, row, 8, SHEAF_INT64);
    const Array<int64_t> out(iota(rows + row));
    const Buffer<int64_t> in(receiver ? rows * row : 1, world().memory(), rig().device);
    const auto expect_arrived = [&](int64_t first) {
        int64_t wrong = 0;
        Numbers part(chunk * row);
        for (int64_t begin = 0; receiver && begin < rows; begin += chunk) {
            const int64_t count = std::min(chunk, rows - begin) * row;
            copy(in.data() + begin * row, count, SHEAF_INT64, part.data(), count, SHEAF_INT64);
            for (int64_t index = 0; index < count; ++index)
                wrong +=
                    part[static_cast<size_t>(index)] != first + begin + index / row + index % row
                        ? 1
                        : 0;
        }
        EXPECT_EQ(wrong, 0);
    };
    const int to = sender ? 1 % world().size : MPI_PROC_NULL, from = receiver ? 0 : MPI_PROC_NULL;
    Exchange::create(MPI_COMM_WORLD, {make_message(to, 0, out.data(), 1, repeated)},
                     {make_message(from, 0, in.data(), rows * row, SHEAF_INT64)})
        .run();
    expect_arrived(0);

    out.write(stamped(rows + row, 1));
    sheaf_request request = nullptr;
    sheaf_envelope envelope{};
    check(sheaf_irecv(in.data(), rows * row, SHEAF_INT64, from, 0, MPI_COMM_WORLD, nullptr,
                      &request));
    check(sheaf_send(out.data(), 1, repeated, to, 0, MPI_COMM_WORLD, nullptr));
    check(sheaf_request_finish(&request, &envelope));
    EXPECT_EQ(envelope.bytes, receiver ? 8 * rows * row : 0);
    expect_arrived(stamped(1, 1)[0]);
}

} // namespace
} // namespace sheaf::test
