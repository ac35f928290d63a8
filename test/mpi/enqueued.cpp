// The enqueued calls outside graphs, their refusals, and the progress thread.
#include "mpi/world.hpp"

#include <filesystem>
#include <fstream>
#include <thread>

namespace sheaf::test {
namespace {

using namespace std::chrono_literals;

// The folder of the progress thread in /proc, if it runs.
std::optional<std::filesystem::path> progress_thread() {
    for (const auto &task : std::filesystem::directory_iterator("/proc/self/task"))
        if (std::string name;
            std::ifstream(task.path() / "comm") >> name && name == "sheaf-progress")
            return task.path();
    return std::nullopt;
}

// In clock ticks.
int64_t cpu_time_of(const std::filesystem::path &task) {
    std::ifstream stat(task / "stat");
    std::string skipped;
    for (int field = 1; field < 14; ++field)
        stat >> skipped;
    int64_t user = 0, system = 0;
    stat >> user >> system;
    return user + system;
}

// The first of its run.
TEST(ProgressThread, StartsOnlyForEnqueuedStagingAndSleepsWhenIdle) {
    const Queue queue = world().queue();
    const Ring ring(1000, queue, SHEAF_EXCHANGE_ENQUEUED);
    ring.exchange.run(queue);
    EXPECT_FALSE(progress_thread());
    ring.exchange.enqueue(queue);
    EXPECT_TRUE(ring.delivered());
    const auto thread = progress_thread();
    EXPECT_EQ(thread.has_value(),
              ring.exchange.transport(world().ahead()) == SHEAF_TRANSPORT_STAGED);

    const auto replay = capture(queue, [&] { ring.exchange.enqueue(queue); });
    std::this_thread::sleep_for(100ms);
    const int64_t before = thread ? cpu_time_of(*thread) : 0;
    std::this_thread::sleep_for(500ms);
    EXPECT_LE(thread ? cpu_time_of(*thread) - before : 0, 10); // of 50
    ring.out.write(stamped(1000, world().rank, 1));
    replay();
    EXPECT_TRUE(ring.delivered(1));

    for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) {
        MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
        MPI_Comm_get_errhandler(comm, &handler);
        EXPECT_EQ(handler, MPI_ERRORS_ARE_FATAL);
        MPI_Errhandler_free(&handler);
    }
}

TEST(ThreadTeardown, FinalizeCompletesTheQueuedStepAndStopsTheThread) {
    const Queue queue = world().queue();
    const Ring ring(100000, queue);
    stall(queue, 50);
    ring.exchange.enqueue(queue);
    MPI_Finalize();
    for (int tries = 0; tries < 100 && progress_thread(); ++tries) // /proc may lag behind a join
        std::this_thread::sleep_for(10ms);
    EXPECT_FALSE(progress_thread());
    queue.wait();
    EXPECT_TRUE(ring.delivered());
}

// The other ranks start only once rank 0 has returned from both calls.
TEST(Streams, TheCallsReturnBeforeThePeersStart) {
    const Queue queue = world().queue();
    const Ring ring(1000, queue, SHEAF_EXCHANGE_ENQUEUED);
    if (world().rank == 0) {
        stall(queue, 20);
        ring.exchange.enqueue(queue);
        EXPECT_FALSE(queue.done());
    }
    barrier();
    if (world().rank != 0)
        ring.exchange.enqueue(queue);
    EXPECT_TRUE(ring.delivered());
}

// More than a stream holds, so the host blocks in a launch while the stream waits.
TEST(Streams, ThousandsOfLaunchesMayQueueBehindAWait) {
    const Queue queue = world().queue();
    const Ring ring(10, queue);
    const Array<int64_t> total(Numbers(10));
    if (world().rank == 1)
        std::this_thread::sleep_for(100ms);
    ring.exchange.enqueue(queue);
    for (int launch = 0; launch < 2000; ++launch)
        copy(ring.in.data(), 10, SHEAF_INT64, total.data(), 10, SHEAF_INT64, SHEAF_MAX, queue);
    EXPECT_EQ(total.read(), stamped(10, world().ahead(-1)));
}

// The free returns only when the stream does, so whoever releases that must not need CUDA.
TEST(Streams, AreReleasedWhileTheHostSitsInAFree) {
    const Queue queue = world().queue();
    const Ring ring(100000, queue);
    {
        const Array<int64_t> freed(iota(10));
        if (world().rank == 1)
            std::this_thread::sleep_for(100ms);
        ring.exchange.enqueue(queue);
    }
    EXPECT_TRUE(ring.delivered());
}

TEST(Streams, PageableBuffersOnOneRankAreRefusedOnAll) {
    const Queue queue = world().queue();
    const Array<int64_t> out(stamped(5, world().rank)),
        in(iota(5), world().rank == 0 ? SHEAF_MEMORY_PAGEABLE : SHEAF_MEMORY_DEVICE);
    const Exchange exchange = Ring::between(out.data(), in.data(), 5, queue);
    EXPECT_EQ(exchange.info().can_enqueue, 0);
    EXPECT_TRUE(refused(sheaf_exchange_enqueue_start(exchange, queue), SHEAF_ERR_UNSUPPORTED,
                        "on rank 0, a receive needs the host"));
    for (int step = 0; step < 3; ++step) {
        out.write(stamped(5, world().rank, step));
        exchange.run(queue);
        EXPECT_EQ(in.read(), stamped(5, world().ahead(-1), step));
    }
}

TEST(Enqueued, AStartAndItsFinishAreOfOneKind) {
    const Queue queue = world().queue();
    const Ring ring(10, queue);
    ring.exchange.enqueue_finish(queue);
    ring.exchange.enqueue_start(queue);
    int done = 0;
    EXPECT_TRUE(refused(sheaf_exchange_finish(ring.exchange, queue), SHEAF_ERR_ARGUMENT,
                        "so sheaf_exchange_enqueue_finish must end it"));
    EXPECT_EQ(sheaf_exchange_test(ring.exchange, queue, &done), SHEAF_ERR_ARGUMENT);
    EXPECT_TRUE(refused(sheaf_exchange_enqueue_start(ring.exchange, queue), SHEAF_ERR_ARGUMENT,
                        "already started"));
    ring.exchange.enqueue_finish(queue);
    ring.exchange.start(queue);
    EXPECT_TRUE(refused(sheaf_exchange_enqueue_finish(ring.exchange, queue), SHEAF_ERR_ARGUMENT,
                        "so sheaf_exchange_finish must end it"));
    ring.exchange.finish(queue);
    ring.out.write(stamped(10, world().rank, 1));
    ring.exchange.enqueue(nullptr);
    EXPECT_TRUE(ring.delivered(1));
}

TEST(Enqueued, BadOptionsOfOneRankAreRefusedOnAll) {
    const auto create = [](sheaf_exchange_options options) {
        sheaf_exchange exchange = nullptr;
        return sheaf_exchange_create_with_f(FORTRAN_HANDLE(Comm, MPI_COMM_WORLD), 0, nullptr, 0,
                                            nullptr, world().rank == 0 ? &options : nullptr,
                                            nullptr, &exchange);
    };
    EXPECT_TRUE(refused(create(make_exchange_options(8)), SHEAF_ERR_ARGUMENT, "flags is 8"));
    EXPECT_TRUE(refused(create({24, nullptr, 0, 1}), SHEAF_ERR_ARGUMENT, "reserved is 1"));
    EXPECT_TRUE(refused(create({8, nullptr, 0, 0}), SHEAF_ERR_ARGUMENT, "struct_size is 8"));
}

// Staged, on a GPU, with MPI_THREAD_FUNNELED.
TEST(NoThreads, StagingIsRefusedOnAllRanksWithTheRemedy) {
    const Queue queue = world().queue();
    const Ring ring(10, queue, SHEAF_EXCHANGE_ENQUEUED);
    const sheaf_exchange_info info = ring.exchange.info();
    EXPECT_EQ(info.can_enqueue, 0);
    EXPECT_TRUE(refused(sheaf_exchange_enqueue_start(ring.exchange, queue), SHEAF_ERR_UNSUPPORTED,
                        info.why_not_enqueued));
    EXPECT_NE(std::string(info.why_not_enqueued).find("MPI_THREAD_MULTIPLE"), std::string::npos);
    ring.exchange.run(queue);
    EXPECT_TRUE(ring.delivered());
    EXPECT_THROW(Ring(10, queue, SHEAF_EXCHANGE_PROGRESS_THREAD), Error);
}

// Two nodes, and an MPI that takes device pointers.
TEST(OpenClRanks, StageAndCannotEnqueue) {
    const Queue queue = world().queue();
    const Ring ring(1000, queue);
    EXPECT_EQ(ring.exchange.transport(world().ahead()), SHEAF_TRANSPORT_STAGED);
    EXPECT_TRUE(refused(sheaf_exchange_enqueue_start(ring.exchange, queue), SHEAF_ERR_UNSUPPORTED,
                        "use the blocking calls"));
    ring.exchange.run(queue);
    EXPECT_TRUE(ring.delivered());
    EXPECT_GE(bind_device(MPI_COMM_WORLD), 0);
}

TEST(AwareNodes, AnExchangeForStreamsStagesInsteadIfOneRankAsks) {
    const Queue queue = world().queue();
    const Ring plain(10, queue), asked(10, queue, world().rank == 0 ? SHEAF_EXCHANGE_ENQUEUED : 0);
    EXPECT_EQ(plain.exchange.transport(world().ahead()), SHEAF_TRANSPORT_CUDA_AWARE);
    EXPECT_TRUE(refused(sheaf_exchange_enqueue_start(plain.exchange, queue), SHEAF_ERR_UNSUPPORTED,
                        "SHEAF_EXCHANGE_ENQUEUED"));
    EXPECT_EQ(asked.exchange.transport(world().ahead()), SHEAF_TRANSPORT_STAGED);
    asked.exchange.enqueue(queue);
    EXPECT_TRUE(asked.delivered());
}

} // namespace
} // namespace sheaf::test
