#include "compat/pmpi/pool.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <vector>

namespace sheaf::pmpi {
namespace {

constexpr int64_t most_idle_bytes = int64_t{1} << 30;
constexpr size_t most_idle_blocks = 1024;
constexpr int64_t least_bytes = 4096;

// Four sizes to each doubling, so that messages of varying length share their blocks.
int64_t rounded(int64_t bytes) {
    const int64_t step = std::max(
        least_bytes, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 4));
    return plus(bytes, step - 1) / step * step;
}

// A reset takes the memory away, and the program may since have been given its address.
bool exists(const Block &block) {
    int done = 0;
    return !block.witness || sheaf_event_test(block.witness.get(), &done) == SHEAF_SUCCESS;
}

struct Destroy {
    void operator()(Block *block) const {
        if (exists(*block))
            (void)sheaf_free(block->data); // a failure only leaks it
        delete block;
    }
};
using Idle = std::unique_ptr<Block, Destroy>;

class Pool {
public:
    Pool() { idle_.reserve(most_idle_blocks + 1); }

    Idle take(int64_t bytes, MemoryType memory_type) {
        const std::scoped_lock lock(mutex_);
        const auto found = std::find_if(idle_.rbegin(), idle_.rend(), [&](const Idle &block) {
            return block->bytes == bytes && block->memory_type.kind == memory_type.kind &&
                   block->memory_type.device == memory_type.device;
        });
        return found != idle_.rend() ? remove(found.base() - 1) : nullptr;
    }

    void keep(Idle block) {
        const std::scoped_lock lock(mutex_);
        idle_bytes_ += block->bytes;
        idle_.push_back(std::move(block));
        while (idle_bytes_ > most_idle_bytes || idle_.size() > most_idle_blocks)
            remove(idle_.begin());
    }

    void clear() {
        const std::scoped_lock lock(mutex_);
        idle_.clear();
        idle_bytes_ = 0;
    }

private:
    Idle remove(std::vector<Idle>::iterator place) {
        Idle block = std::move(*place);
        idle_.erase(place);
        idle_bytes_ -= block->bytes;
        return block;
    }

    std::mutex mutex_;
    std::vector<Idle> idle_; // the oldest first
    int64_t idle_bytes_ = 0;
};

Pool &pool() {
    static auto *const once = new Pool; // static destructors must not call CUDA
    return *once;
}

Owned<sheaf_event, sheaf_event_free> witness_on(int device) {
    sheaf_queue queue = nullptr;
    check(sheaf_queue_create(device, &queue));
    const Owned<sheaf_queue, sheaf_queue_free> owned(queue);
    sheaf_event event = nullptr;
    check(sheaf_event_record(queue, &event));
    return Owned<sheaf_event, sheaf_event_free>(event);
}

} // namespace

void GiveBack::operator()(Block *block) const noexcept {
    if (Idle returned(block); block->bytes <= most_idle_bytes)
        pool().keep(std::move(returned));
}

PoolBuffer acquire(int64_t bytes, MemoryType memory_type) {
    bytes = rounded(bytes);
    if (memory_type.kind == SHEAF_MEMORY_PINNED && bytes > most_idle_bytes / 2)
        memory_type = {};
    while (Idle block = pool().take(bytes, memory_type))
        if (exists(*block))
            return PoolBuffer(block.release());

    Idle block(new Block{nullptr, bytes, memory_type, nullptr});
    if (memory_type.kind != SHEAF_MEMORY_PAGEABLE)
        block->witness = witness_on(memory_type.device);
    sheaf_status status = sheaf_alloc(bytes, memory_type.kind, memory_type.device, &block->data);
    if (status == SHEAF_ERR_NO_MEMORY) {
        pool().clear();
        status = sheaf_alloc(bytes, memory_type.kind, memory_type.device, &block->data);
    }
    if (status == SHEAF_ERR_NO_MEMORY && memory_type.kind != SHEAF_MEMORY_PAGEABLE)
        return acquire(bytes, {});
    check(status);
    return PoolBuffer(block.release());
}

} // namespace sheaf::pmpi
