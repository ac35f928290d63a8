// The mock, CUDA and OpenCL in one process.
#include "devices/machine.hpp"

#include <config.h>

#ifdef SHEAF_HAVE_OPENCL
#include "support/opencl.hpp"
#endif

#include <thread>

namespace sheaf::test {
namespace {

constexpr int cuda_gpu = Backend::max_devices;

class TwoBackends : public OnMock {
    void SetUp() override {
        RecordProperty("gpu", 1);
        sheaf_device_info info{};
        info.struct_size = sizeof info;
        if (sheaf_device_query(cuda_gpu, &info) != SHEAF_SUCCESS || info.architecture == 0 ||
            info.has_code == 0)
            GTEST_SKIP() << "no usable GPU beside the mock";
    }
};

TEST_F(OnMock, OnlyTheFirstBackendsDevicesAreCounted) {
    int count = 0;
    sheaf_queue queue = nullptr;
    void *stream = nullptr;
    check(sheaf_device_count(&count, nullptr));
    EXPECT_EQ(count, 2);
    EXPECT_TRUE(refused(sheaf_queue_create(2, &queue), SHEAF_ERR_ARGUMENT, "here are 0 to 1"));
    EXPECT_TRUE(refused(sheaf_queue_cuda_stream(Queue::create(1), &stream), SHEAF_ERR_ARGUMENT,
                        "not on a CUDA device"));
}

TEST_F(TwoBackends, EachKnowsItsOwnMemoryAndStreams) {
    for (const int owner : {1, cuda_gpu}) {
        const Held memory(iota(4), SHEAF_MEMORY_DEVICE, owner);
        sheaf_memory kind = SHEAF_MEMORY_PAGEABLE;
        int device = 0;
        check(sheaf_pointer_query(memory.data(), &kind, &device));
        EXPECT_EQ(std::pair(kind, device), std::pair(SHEAF_MEMORY_DEVICE, owner));
    }
    sheaf_queue imported = nullptr;
    check(sheaf_queue_from_cuda_stream(nullptr, &imported));
    EXPECT_EQ(Queue(imported).device(), cuda_gpu);
}

TEST_F(TwoBackends, RunRandomMovesWithinAndBetween) {
    constexpr sheaf_memory device = SHEAF_MEMORY_DEVICE;
    for (const auto &[from, to] : {std::pair(0, cuda_gpu), {cuda_gpu, 1}, {cuda_gpu, cuda_gpu}})
        for (const sheaf_memory kind : {device, SHEAF_MEMORY_PINNED, SHEAF_MEMORY_MANAGED}) {
            const Place place{"backends", kind, device, Place::Queued::gpu, from, to};
            const Queue queue = Queue::create(to);
            for (const sheaf_queue in : {sheaf_queue{queue}, sheaf_queue{}})
                for (const bool arithmetic : {false, true})
                    check_random_moves(place, library_runner(in), 152, 15, arithmetic, arithmetic);
        }
}

TEST_F(TwoBackends, AQueueWaitsForTheOthersEvent) {
    const Queue mock_queue = Queue::create(0), cuda_queue = Queue::create(cuda_gpu);
    const Held first(iota(8), SHEAF_MEMORY_DEVICE, 0), second(Numbers(8), SHEAF_MEMORY_DEVICE, 0);
    copy(first.data(), 8, SHEAF_INT64, second.data(), 8, SHEAF_INT64, SHEAF_REPLACE, mock_queue);
    check(sheaf_queue_wait_event(cuda_queue, mock_queue.record()));
    check(sheaf_queue_wait_event(mock_queue, cuda_queue.record()));
    EXPECT_EQ(behind(second.data<int64_t>())[7], 7);
}

TEST_F(TwoBackends, AThreadWithoutAContextIsOnTheFirstCudaGpu) {
    const Held memory(iota(4), SHEAF_MEMORY_DEVICE, cuda_gpu);
    std::thread([] { EXPECT_EQ(device_number(backends()[1]->current_device()), cuda_gpu); }).join();
}

// With one real GPU, this is all of the question about peers that can be asked.
TEST_F(TwoBackends, ACudaGpuSaysThatItReachesItsOwnMemory) {
    const Held memory(iota(4), SHEAF_MEMORY_DEVICE, cuda_gpu);
    const Allocation found =
        Locator::of_active_backends().locate(reinterpret_cast<uintptr_t>(memory.data()));
    EXPECT_TRUE(found.device->reaches_peer(found, Access::write));
}

#ifdef SHEAF_HAVE_OPENCL
void check_moves_with_opencl(int other) {
    SKIP_WITHOUT_OPENCL();
    const OwnContext own;
    const Queue other_queue = Queue::create(other);
    for (const auto &[from, to] : {std::pair(other, own.number()), {own.number(), other}})
        for (const sheaf_queue queue :
             {sheaf_queue{own.queue()}, sheaf_queue{other_queue}, sheaf_queue{}})
            for (const bool arithmetic : {false, true})
                check_random_moves({"backends", SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE,
                                    Place::Queued::gpu, from, to},
                                   library_runner(queue), 198, 8, arithmetic, arithmetic);
}

TEST_F(OnMock, MovesToAndFromOpenCl) {
    check_moves_with_opencl(0);
}

TEST_F(TwoBackends, CudaMovesToAndFromOpenCl) {
    check_moves_with_opencl(cuda_gpu);
}
#endif

} // namespace
} // namespace sheaf::test
