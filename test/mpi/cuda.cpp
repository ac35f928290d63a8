// Exchanges and what only a real GPU has.
#include "gpu/fixture.hpp"
#include "mpi/world.hpp"

#include <cuda.h>
#include <dlfcn.h>

namespace sheaf::test {
namespace {

bool has_context() {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (driver == nullptr)
        return false;
    unsigned flags = 0;
    int active = 0;
    const auto state = reinterpret_cast<decltype(&cuDevicePrimaryCtxGetState)>(
        dlsym(driver, "cuDevicePrimaryCtxGetState"));
    return state(0, &flags, &active) == CUDA_SUCCESS && active != 0;
}

TEST(Stray, HostRanksMakeNoContextUntilTheyBind) {
    const Array<int64_t> in(iota(3));
    Ring(1000).exchange.run();
    check(sheaf_send(in.data(), 3, SHEAF_INT64, MPI_PROC_NULL, 0, MPI_COMM_WORLD, nullptr));
    EXPECT_FALSE(has_context());
    EXPECT_GE(bind_device(MPI_COMM_WORLD), 0);
}

using Cuda = OnGpu;

TEST_F(Cuda, PoolMemoryIsDeliveredOnAStreamOfTheCallers) {
    constexpr int64_t count = 1000;
    void *memory = nullptr;
    check_cuda(cudaMallocAsync(&memory, 2 * count * sizeof(int64_t), stream_));
    auto *const out = static_cast<int64_t *>(memory), *const in = out + count;
    const Exchange exchange = Ring::between(out, in, count, queue_);
    Numbers got(count);
    for (int step = 0; step < 3; ++step) {
        fill_slowly(out, count, stamped(1, world().rank, step)[0], 5, stream_);
        exchange.run(queue_);
        check_cuda(cudaMemcpyAsync(got.data(), in, count * sizeof(int64_t), cudaMemcpyDeviceToHost,
                                   stream_));
        queue_.wait();
        EXPECT_TRUE(got == stamped(count, world().ahead(-1), step));
    }
    check_cuda(cudaFreeAsync(memory, stream_));
}

TEST_F(Cuda, CaptureIsRefusedAndHarmsNothing) {
    const Ring ring(100, queue_);
    const Graph graph(stream_, [&] {
        EXPECT_TRUE(
            refused(sheaf_exchange_start(ring.exchange, queue_), SHEAF_ERR_UNSUPPORTED, "capture"));
        EXPECT_TRUE(
            refused(sheaf_send(ring.out.data(), 1, SHEAF_INT64, 0, 0, MPI_COMM_WORLD, queue_),
                    SHEAF_ERR_UNSUPPORTED, "capture"));
    });
    EXPECT_EQ(graph.launches(), 0U);
    ring.exchange.run();
    EXPECT_TRUE(ring.delivered());
}

TEST_F(Cuda, AnotherThreadsCaptureSurvivesAWholeExchange) {
    constexpr int64_t count = 200000;
    for (const unsigned flags :
         std::initializer_list<unsigned>{cudaStreamNonBlocking, cudaStreamDefault}) {
        const Array<int64_t> out(stamped(count, world().rank)), in(iota(count)), more(iota(count));
        EXPECT_TRUE(while_another_thread_captures(flags, [&] {
            const Exchange exchange = Ring::between(out.data(), in.data(), count, queue_);
            exchange.start(queue_);
            while (!exchange.test(queue_))
                std::this_thread::yield();
            sheaf_request send = nullptr;
            check(sheaf_isend(out.data(), count, SHEAF_INT64, world().ahead(), 0, MPI_COMM_WORLD,
                              queue_, &send));
            check(sheaf_recv(more.data(), count, SHEAF_INT64, world().ahead(-1), 0, MPI_COMM_WORLD,
                             queue_, nullptr));
            check(sheaf_request_finish(&send, nullptr));
            queue_.wait();
        }));
        EXPECT_TRUE(in.read() == stamped(count, world().ahead(-1)));
        EXPECT_TRUE(more.read() == in.read());
    }
}

TEST_F(Cuda, IdleBuffersOfOldSizesGiveWayToNewOnes) {
    if (gpu_is_shared())
        GTEST_SKIP() << "it watches the free memory of a GPU that others use";
    const Array<int64_t> cell({1});
    const auto cycle = [&](int64_t mebibytes) {
        const Type repeated = Type::hvector(mebibytes << 17, 1, 0, SHEAF_INT64);
        const Buffer<int64_t> in(static_cast<size_t>(mebibytes << 17), SHEAF_MEMORY_DEVICE);
        Exchange::create(MPI_COMM_WORLD, {make_message(world().rank, 0, cell.data(), 1, repeated)},
                         {make_message(world().rank, 0, in.data(), mebibytes << 17, SHEAF_INT64)})
            .run();
    };
    const auto used_after = [&](int64_t mebibytes) {
        cycle(mebibytes);
        barrier();
        const int64_t used = device_bytes();
        barrier();
        return used;
    };
    const int64_t full = used_after(256);
    EXPECT_LT(used_after(128), full - (int64_t{64} << 20));
}

TEST(Reset, AnExchangeIsFreedAfterItAndANewOneWorks) {
    void *memory = nullptr;
    check_cuda(cudaMalloc(&memory, 1600));
    auto *const cells = static_cast<int64_t *>(memory);
    {
        const Queue queue = world().queue();
        const Exchange stale = Ring::between(cells, cells + 100, 100, queue);
        stale.run(queue);
        queue.wait();
        barrier();
        check_cuda(cudaDeviceReset());
        barrier();
        EXPECT_EQ(sheaf_exchange_start(stale, nullptr), SHEAF_ERR_DEVICE);
    }
    const Ring ring(100);
    ring.exchange.run();
    EXPECT_TRUE(ring.delivered());
}

} // namespace
} // namespace sheaf::test
