#include "compat/pmpi/gpu_queue.hpp"

#include "compat/pmpi/settings.hpp"

#include <map>
#include <mutex>
#include <utility>

namespace sheaf::pmpi {
namespace {

sheaf_queue own_queue(int device) {
    static std::mutex mutex;
    static auto *const queues =
        new std::map<int, sheaf_queue>; // never freed, since CUDA may be gone
    const std::scoped_lock lock(mutex);
    sheaf_queue &queue = (*queues)[device];
    if (queue == nullptr)
        check(sheaf_queue_create_with(device, SHEAF_STREAM_NON_BLOCKING, &queue));
    return queue;
}

} // namespace

Block::Block(sheaf_block adopted) : block_(adopted) {
    check(sheaf_block_data(adopted, &data_));
}

Block::Block(int64_t bytes, MemoryType wanted) {
    constexpr int64_t most_pinned_bytes = 1 << 30;
    if (wanted.kind == SHEAF_MEMORY_PINNED && bytes > most_pinned_bytes)
        wanted = {};
    sheaf_block block = nullptr;
    sheaf_status status = sheaf_pool_acquire(bytes, wanted.kind, wanted.device, &block);
    if (status == SHEAF_ERR_NO_MEMORY && wanted.kind != SHEAF_MEMORY_PAGEABLE) {
        wanted = {};
        status = sheaf_pool_acquire(bytes, wanted.kind, wanted.device, &block);
    }
    check(status);
    *this = Block(block);
    on_host_ = !wanted.on_gpu();
}

GpuQueue::GpuQueue(int device, bool always_own_stream) {
    if (device == SHEAF_DEVICE_HOST)
        return;
    if (always_own_stream || settings().overlap) {
        queue_ = own_queue(device);
    } else {
        check(sheaf_queue_create_with(device, SHEAF_STREAM_DEFAULT, &queue_));
        owned_.reset(queue_);
    }
}

GpuQueue GpuQueue::for_one_move(int device) {
    return GpuQueue(settings().overlap ? device : SHEAF_DEVICE_HOST);
}

// Only after a failure is it still busy, and that failure is the one to report.
GpuQueue::~GpuQueue() {
    if (busy_)
        (void)sheaf_queue_wait(queue_);
}

sheaf_queue GpuQueue::use() {
    busy_ = queue_ != nullptr;
    return queue_;
}

void GpuQueue::pack(const View &from, int64_t offset, int64_t bytes, void *packed) {
    check(sheaf_pack(from.buffer, from.count, from.type(), offset, bytes, packed, use()));
}

void GpuQueue::unpack(const void *packed, const View &to, int64_t offset, int64_t bytes,
                      sheaf_op op) {
    check(sheaf_unpack(packed, to.buffer, to.count, to.type(), offset, bytes, op, use()));
}

void GpuQueue::wait() {
    if (std::exchange(busy_, false))
        check(sheaf_queue_wait(queue_));
}

} // namespace sheaf::pmpi
