// The pool of idle blocks, and the places that libsheaf_scalapack takes on GPUs.
#include "devices/machine.hpp"

#include "compat/scalapack/gpu_claim.hpp"

#include <unistd.h>

#include <cstring>
#include <list>

namespace sheaf::test {
namespace {

constexpr int64_t mebibyte = 1 << 20;

using Pools = OnMock;

void leave_idle(int64_t bytes, int device) {
    const PoolBlock block(bytes, SHEAF_MEMORY_DEVICE, device);
}

TEST_F(Pools, ReuseABlockOfTheSameKindAndGpu) {
    void *const first = PoolBlock(5000, SHEAF_MEMORY_PINNED, 1).data();
    const int64_t held = mock_allocated_bytes();
    const PoolBlock of_other_gpu(5000, SHEAF_MEMORY_PINNED, 0),
        of_other_kind(5000, SHEAF_MEMORY_DEVICE, 1);
    const PoolBlock again(6000, SHEAF_MEMORY_PINNED, 1), beside(6000, SHEAF_MEMORY_PINNED, 1);
    EXPECT_EQ(again.data(), first);
    EXPECT_EQ(mock_allocated_bytes(), 4 * held);
}

TEST_F(Pools, KeepAGibibyteAndGiveItBackOnRequest) {
    for (const int64_t bytes : {700 * mebibyte, 200 * mebibyte, 400 * mebibyte})
        leave_idle(bytes, 0);
    EXPECT_EQ(mock_allocated_bytes(), 600 * mebibyte);
    trim_pool();
    EXPECT_EQ(mock_allocated_bytes(), 0);
}

TEST_F(Pools, FreeTheirIdleBlocksBeforeAnyAllocationFails) {
    const Queue queue = Queue::create(0);
    const double two = 2;
    double c = 7;
    mock().capacity = 64 * mebibyte;
    const std::vector<std::function<void()>> allocations{
        [&] { gemm('N', 'N', 1, 1, 1, 1, &two, 1, &two, 1, 1, &c, 1, queue); },
        [] { const Buffer<char> buffer(1, SHEAF_MEMORY_DEVICE); },
        [] { const PoolBlock block(1, SHEAF_MEMORY_PINNED); }};
    for (const auto &allocate : allocations) {
        queue.wait();
        trim_pool();
        leave_idle(mock().capacity, 0);
        EXPECT_EQ(mock_allocated_bytes(), mock().capacity);
        allocate();
    }
    EXPECT_EQ(c, 11);
    sheaf_block block = nullptr;
    EXPECT_TRUE(refused(sheaf_pool_acquire(65 * mebibyte, SHEAF_MEMORY_DEVICE, 0, &block),
                        SHEAF_ERR_NO_MEMORY, "out of memory"));
}

TEST_F(Pools, NeitherLendNorFreeABlockThatQueuedWorkUses) {
    Device &device = mock_backend().device(2); // whose pool keeps nothing
    const auto stream = device.create_stream(StreamOrder::independent);
    auto buffer = device.pool().acquire(Pool::Use::device, 100);
    const std::byte *const busy = buffer->bytes().data();
    mock_stall(*stream, 200);
    buffer->keep_until(stream->record());
    buffer.reset();
    trim_pool();
    EXPECT_NE(device.pool().acquire(Pool::Use::device, 100)->bytes().data(), busy);
    stream->wait();
    EXPECT_EQ(mock_allocated_bytes(), 4096);
    EXPECT_EQ(device.pool().acquire(Pool::Use::device, 100)->bytes().data(), busy);
}

TEST_F(Pools, RefuseBadArguments) {
    sheaf_block block = nullptr;
    void *data = nullptr;
    EXPECT_TRUE(refused(sheaf_pool_acquire(-1, SHEAF_MEMORY_PINNED, 0, &block), SHEAF_ERR_ARGUMENT,
                        "bytes is -1"));
    EXPECT_TRUE(refused(sheaf_pool_acquire(1, SHEAF_MEMORY_MANAGED, 0, &block), SHEAF_ERR_ARGUMENT,
                        "kind is 3"));
    EXPECT_TRUE(refused(sheaf_pool_acquire(1, SHEAF_MEMORY_DEVICE, 2, &block), SHEAF_ERR_ARGUMENT,
                        "device is 2"));
    EXPECT_TRUE(refused(sheaf_pool_acquire(INT64_MAX, SHEAF_MEMORY_DEVICE, 0, &block),
                        SHEAF_ERR_NO_MEMORY, "memory"));
    EXPECT_TRUE(refused(sheaf_block_data(block, &data), SHEAF_ERR_ARGUMENT, "block is null"));
    EXPECT_EQ(sheaf_pool_release(&block), SHEAF_SUCCESS);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(PoolBlock(0, SHEAF_MEMORY_PAGEABLE, 99).data()) % 256,
              0U);
}

// GPUs of 15 GiB that no other process knows.
std::vector<sheaf_device_info> made_up_gpus(size_t how_many) {
    std::vector<sheaf_device_info> gpus(how_many);
    const pid_t process = getpid();
    for (unsigned char index = 0; sheaf_device_info &gpu : gpus) {
        gpu.has_code = 1;
        gpu.memory_bytes = int64_t{15} << 30;
        std::memcpy(gpu.uuid, &process, sizeof process);
        gpu.uuid[15] = index++;
    }
    return gpus;
}

// A claim is the same whichever process makes it, so one process can play all ranks.
TEST(DropIn, RanksThatAreEachAloneInAContextGetAGpuEachUntilAllAreFull) {
    const auto gpus = made_up_gpus(4);
    std::list<scalapack::GpuClaim> claims;
    for (int rank = 0; rank < 13; ++rank)
        EXPECT_EQ(claims.emplace_back(gpus, 0).device(), rank < 12 ? rank % 4 : SHEAF_DEVICE_HOST);
    claims.pop_front();
    EXPECT_EQ(scalapack::GpuClaim(gpus, 2).device(), 0);
}

TEST(DropIn, RanksOfOneContextGoRoundRobinInWhateverOrderTheyCome) {
    const auto gpus = made_up_gpus(4);
    std::list<scalapack::GpuClaim> claims;
    for (const int rank : {4, 0, 7, 1, 5, 2, 3, 6})
        EXPECT_EQ(claims.emplace_back(gpus, rank).device(), rank % 4);
}

TEST(DropIn, RanksThatEachSeeTheirOwnGpuAllGetIt) {
    const auto gpus = made_up_gpus(4);
    std::list<scalapack::GpuClaim> claims;
    for (int rank = 0; const sheaf_device_info &own : gpus)
        EXPECT_EQ(claims.emplace_back(std::span(&own, 1), rank++).device(), 0);
}

} // namespace
} // namespace sheaf::test
