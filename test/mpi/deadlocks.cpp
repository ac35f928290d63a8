// Waits that must end: beside MPI's own calls, beside sheaf's, after a timeout, and after a death.
#include "mpi/world.hpp"

#include <unistd.h>

#include <csignal>
#include <thread>

namespace sheaf::test {
namespace {

using namespace std::chrono_literals;

enum class Begin : uint8_t { start, start_and_post, enqueue };

// Rank 0 finishes before a barrier, and the others after it.
void check_beside_a_barrier(Begin how, int flags = 0) {
    const Queue queue = world().queue();
    for (const auto &[count, varies] :
         {std::pair<int64_t, bool>(3, false), {(17 << 17) + 1, false}, {1 << 15, true}}) {
        const Array<int64_t> out(stamped(count, world().rank)), in(iota(count)),
            picked(iota(varies ? count : 1)), used(Numbers{count});
        const sheaf_indices list = make_indices(picked.data(), count, used.data());
        sheaf_message send = make_message(world().ahead(), 0, out.data(), count, SHEAF_INT64);
        send.indices = varies ? &list : nullptr;
        const Exchange exchange =
            Exchange::create(MPI_COMM_WORLD, {send},
                             {make_message(world().ahead(-1), 0, in.data(), count, SHEAF_INT64)},
                             queue, make_exchange_options(flags));
        for (int step = 0; step < 2; ++step) {
            out.write(stamped(count, world().rank, step));
            if (world().on_gpu)
                stall(queue, 5);
            how == Begin::enqueue          ? exchange.enqueue_start(queue)
            : how == Begin::start_and_post ? exchange.start_and_post(queue)
                                           : exchange.start(queue);
            if (world().rank != 0)
                sit_in_mpi();
            how == Begin::enqueue ? exchange.enqueue_finish(queue) : exchange.finish(queue);
            queue.wait();
            if (world().rank == 0)
                sit_in_mpi();
            EXPECT_TRUE(in.read() == stamped(count, world().ahead(-1), step));
        }
    }
}

TEST(Barrier, MayFollowAPlainStart) {
    const bool through_mpi =
        world().on_gpu && (world().transport == "staged" || world().transport == "cuda-aware");
    check_beside_a_barrier(Begin::start, through_mpi ? SHEAF_EXCHANGE_PROGRESS_THREAD : 0);
}

TEST(Barrier, MayFollowAStartThatPosts) {
    check_beside_a_barrier(Begin::start_and_post);
}

TEST(Barrier, MayFollowAnEnqueuedStart) {
    check_beside_a_barrier(Begin::enqueue);
}

// With SHEAF_PROGRESS_THREAD=yes.
TEST(ThreadSetting, ServesAnUnchangedProgram) {
    check_beside_a_barrier(Begin::start);
}

// A receiver that only listens, and a sender that is a whole step ahead of it.
TEST(Barrier, MayFollowTheNextStart) {
    const Queue queue = world().queue();
    const Array<int64_t> out(stamped(9, 0)), in(iota(9));
    const int last = world().size - 1;
    const Exchange exchange = Exchange::create(
        MPI_COMM_WORLD,
        {make_message(world().rank == 0 ? last : MPI_PROC_NULL, 0, out.data(), 9, SHEAF_INT64)},
        {make_message(world().rank == last ? 0 : MPI_PROC_NULL, 0, in.data(), 9, SHEAF_INT64)},
        queue);
    for (int step = 0; step < 8; step += 2) {
        out.write(stamped(9, 0, step));
        exchange.start_and_post(queue);
        if (world().rank != 0)
            sit_in_mpi();
        exchange.finish(queue);
        EXPECT_TRUE(world().rank != last || in.read() == stamped(9, 0, step));
        out.write(stamped(9, 0, step + 1));
        exchange.start_and_post(queue);
        if (world().rank == 0)
            sit_in_mpi();
        exchange.finish(queue);
        EXPECT_TRUE(world().rank != last || in.read() == stamped(9, 0, step + 1));
    }
}

// On two ranks. Rank 0's stream waits while both do the work. Rank 1 holds back its start until
// they are through, but for two seconds at most, which is the watchdog.
void check_behind_a_wait(const char *what, const Ring &ring, const Queue &queue,
                         const std::function<void()> &work) {
    SCOPED_TRACE(what);
    barrier();
    mock().blocked_calls = 0;
    std::atomic<bool> through = false, held_up = false;
    std::jthread watchdog;
    if (world().rank == 0)
        ring.exchange.enqueue(queue);
    else
        watchdog = std::jthread([&] {
            for (int tries = 0; tries < 400 && !through; ++tries)
                std::this_thread::sleep_for(5ms);
            held_up = !through;
            ring.exchange.enqueue(queue);
        });
    work();
    EXPECT_EQ(mock().blocked_calls, 0);
    barrier();
    through = true;
    watchdog = {};
    EXPECT_FALSE(held_up) << what;
    queue.wait();
}

// The first of its run, so that each is a first use.
TEST(Hazards, NothingThatSheafDoesBlocksBehindItsOwnWait) {
    constexpr int64_t side = 96, long_count = 5 << 20; // above the size that peers keep open
    const Queue waiting = world().queue(), queue = world().queue();
    const Ring ring(1000, waiting, SHEAF_EXCHANGE_ENQUEUED);
    const Array<double> ones(std::vector<double>(side * side, 1)),
        c(std::vector<double>(side * side));
    const Buffer<int64_t> data(2 * long_count, SHEAF_MEMORY_DEVICE, rig().device);
    Exchange freed = Ring::between(data.data(), data.data() + long_count, long_count, queue);
    const auto on_both = [&](const char *what, const std::function<void()> &work) {
        check_behind_a_wait(what, ring, waiting, [&] {
            work();
            queue.wait();
        });
    };
    const auto on_first = [&](const char *what, const std::function<void()> &work) {
        on_both(what, world().rank == 0 ? work : [] {});
    };

    on_both("freeing an exchange", [&] { freed = {}; });
    if (world().transport != "nccl")
        on_both("a new exchange", [&] {
            Ring::between(data.data(), data.data() + long_count, 70000, queue).run(queue);
        });
    const Type ragged = Type::indexed({1, 2, 1}, {5, 0, 3}, SHEAF_DOUBLE);
    on_first("a move", [&] {
        copy(ones.data(), 1, ragged, c.data(), 4, SHEAF_DOUBLE, SHEAF_REPLACE, queue);
    });
    on_first("a sort", [&] {
        copy(ones.data(), side * side, SHEAF_DOUBLE, c.data(), 1,
             Type::hvector(side * side, 1, 0, SHEAF_DOUBLE), SHEAF_SUM, queue);
    });
    Plan plan;
    on_first("a plan", [&] {
        plan = Plan::create(
            {make_move(ones.data(), 1, ragged, c.data(), 4, SHEAF_DOUBLE),
             make_move(ones.data(), 3, SHEAF_DOUBLE, c.data() + 9, 3, SHEAF_DOUBLE, SHEAF_SUM)},
            queue);
        plan.run(queue);
    });
    on_first("a product", [&] {
        gemm('N', 'N', side, side, side, 1.0, ones.data(), side, ones.data(), side, 0.0, c.data(),
             side, queue);
    });
    on_first("a product of host matrices", [&] {
        const std::vector<float> on_host(side * side, 1);
        std::vector<float> product(on_host.size());
        gemm('N', 'N', side, side, side, 1.0F, on_host.data(), side, on_host.data(), side, 0.0F,
             product.data(), side, queue);
        queue.wait();
        EXPECT_EQ(product.back(), side);
    });
    on_first("new queues", [&] {
        std::array<Queue, 40> queues;
        std::ranges::generate(queues, [] { return world().queue(); });
    });
    on_first("more blocks than the pool keeps", [&] {
        EXPECT_NE(PoolBlock(1 << 20, SHEAF_MEMORY_PINNED, rig().device).data(), nullptr);
        EXPECT_NE(PoolBlock(int64_t{5} << 28, SHEAF_MEMORY_DEVICE, rig().device).data(), nullptr);
    });
    on_first("a trim", trim_pool);
    EXPECT_TRUE(ring.delivered());
}

// On two ranks, with SHEAF_TIMEOUT=1.5. Rank 1 never starts.
void check_timeout(const std::function<sheaf_status(const Ring &, const Queue &)> &wait) {
    const Queue queue = world().queue();
    barrier();
    const Ring ring(100000, queue);
    const Ring sharing(100000, queue, 0, ring.exchange);
    ring.exchange.run(queue);
    EXPECT_TRUE(ring.delivered()); // and not what an earlier test's failure has left behind
    ring.in.write(iota(100000));
    if (world().rank == 0) {
        const bool over_nccl = ring.exchange.transport(1) == SHEAF_TRANSPORT_NCCL;
        EXPECT_TRUE(refused(wait(ring, queue), SHEAF_ERR_TIMEOUT,
                            over_nccl ? "1.5 s, for NCCL's messages with peer 1"
                                      : "1.5 s, for the data from peer 1"));
        queue.wait();
        EXPECT_TRUE(ring.in.read() == iota(100000));
        EXPECT_NE(sheaf_exchange_start(ring.exchange, queue), SHEAF_SUCCESS);
        EXPECT_EQ(sheaf_exchange_start(sharing.exchange, queue), SHEAF_ERR_TIMEOUT);
    }
    barrier();
}

TEST(Timeout, EndsABlockingFinish) {
    check_timeout([](const Ring &ring, const Queue &queue) {
        ring.exchange.start(queue);
        return sheaf_exchange_finish(ring.exchange, queue);
    });
}

TEST(StreamTimeout, ReleasesTheStreamForAllLaterReplays) {
    check_timeout([](const Ring &ring, const Queue &queue) {
        const auto replay = capture(queue, [&] { ring.exchange.enqueue(queue); });
        for (int step = 0; step < 3; ++step)
            replay();
        return sheaf_queue_wait(queue);
    });
}

TEST(StreamTimeout, DoesNotAddUpSuccessiveWaits) {
    const Queue queue = world().queue();
    barrier();
    const Ring ring(10, queue);
    for (int step = 0; step < 4; ++step) {
        if (world().rank == 1)
            std::this_thread::sleep_for(550ms);
        ring.exchange.enqueue(queue);
    }
    queue.wait();
    EXPECT_TRUE(ring.delivered());
}

TEST(Message, AnInterruptEndsAReceiveAndLosesNothing) {
    int64_t number = 0, checks = 0;
    const auto receive = [&] {
        return sheaf_recv(&number, 1, SHEAF_INT64, 0, 4, MPI_COMM_SELF, nullptr, nullptr);
    };
    check(sheaf_set_interrupt_check(
        [](void *count) { return ++*static_cast<int64_t *>(count) == 2 ? 1 : 0; }, &checks));
    EXPECT_TRUE(refused(receive(), SHEAF_ERR_TIMEOUT, "interrupted while it waited for a message"));
    check(sheaf_set_interrupt_check(nullptr, nullptr));
    EXPECT_EQ(checks, 2);

    const int64_t sent = 7;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(&sent, 1, MPI_INT64_T, 0, 4, MPI_COMM_SELF, &request);
    check(receive());
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(number, sent);
}

// The last of its run, since it leaves a collective call undone.
TEST(HostTimeout, EndsAMessageAndAFree) {
    Ring ring(10);
    if (world().rank == 0) {
        EXPECT_TRUE(refused(
            sheaf_recv(ring.in.data(), 10, SHEAF_INT64, 1, 4, MPI_COMM_WORLD, nullptr, nullptr),
            SHEAF_ERR_TIMEOUT, "a message with tag 4 from peer 1"));
    }
    barrier();
    if (world().rank == 1)
        MPI_Send(ring.out.data(), 10, MPI_INT64_T, 0, 4, MPI_COMM_WORLD);
    else
        check(sheaf_recv(ring.in.data(), 10, SHEAF_INT64, 1, 4, MPI_COMM_WORLD, nullptr, nullptr));
    EXPECT_TRUE(world().rank == 1 || ring.delivered());

    sheaf_exchange handle = nullptr;
    check(sheaf_exchange_create(MPI_COMM_WORLD, 0, nullptr, 0, nullptr, nullptr, &handle));
    if (world().rank == 0) {
        EXPECT_TRUE(refused(sheaf_exchange_free(&handle), SHEAF_ERR_TIMEOUT,
                            "all 2 ranks to make this collective call"));
    }
    barrier();
    if (world().rank == 1) {
        EXPECT_EQ(sheaf_exchange_free(&handle), SHEAF_ERR_TIMEOUT);
    }
    EXPECT_EQ(handle, nullptr);
    barrier();
}

// mpi.sh checks what becomes of the job. Rank 0 ignores the launcher's first request to end.
TEST(Killed, RankOneDiesWhileAStreamWaitsForIt) {
    const Queue queue = world().queue();
    const Ring ring(1000, queue);
    ring.exchange.enqueue(queue);
    EXPECT_TRUE(ring.delivered());
    std::printf("process %d\n", getpid());
    (void)std::fflush(stdout);
    (void)std::signal(SIGTERM, SIG_IGN);
    if (world().rank == 0)
        ring.exchange.enqueue(queue);
    barrier();
    std::this_thread::sleep_for(100ms);
    if (world().rank == 1)
        (void)std::raise(SIGKILL);
    std::_Exit(sheaf_queue_wait(queue) != SHEAF_SUCCESS ? 3 : 0);
}

} // namespace
} // namespace sheaf::test
