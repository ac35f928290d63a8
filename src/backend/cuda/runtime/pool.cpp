#include "backend/cuda/runtime/pool.hpp"

#include "backend/cuda/backend.hpp"
#include "backend/cuda/runtime/context.hpp"

#include <bit>

namespace sheaf::cuda {
namespace {

using Use = Pool::Use;

// A smaller allocation would share its pages, and so its IPC handle, with the caller's own.
constexpr size_t page_bytes = size_t{2} << 20;

// Both ends of a shared block know its size, and so agree whether it stays mapped for good.
constexpr size_t largest_kept = size_t{64} << 20;
constexpr size_t most_idle_bytes = size_t{256} << 20;

size_t rounded(Use use, size_t bytes) {
    if (bytes > largest_kept)
        return (bytes + page_bytes - 1) / page_bytes * page_bytes;
    return std::bit_ceil(std::max<size_t>(bytes, use == Use::shared ? page_bytes : 4096));
}

void release(const Context &context, const BlockPool::Block &block) noexcept {
    if (const Scope scope(context); scope.entered())
        succeeded(block.use == Use::pinned ? cudaFreeHost(block.memory) : cudaFree(block.memory));
}

// Frees the blocks that have lain idle longest, until `limit` bytes of unshared ones are left.
void trim(Context &context, size_t limit) noexcept {
    BlockPool &pool = context.blocks;
    std::list<BlockPool::Block> evicted;
    {
        const std::scoped_lock lock(pool.mutex);
        while (pool.idle_bytes > limit) {
            pool.idle_bytes -= pool.idle.back().bytes;
            evicted.splice(evicted.end(), pool.idle, std::prev(pool.idle.end()));
        }
    }
    for (const BlockPool::Block &block : evicted)
        release(context, block);
}

class OwnBlock final : public PoolBuffer {
public:
    OwnBlock(Use use, size_t bytes) : context_(current_context()) {
        if (reuse(use, bytes))
            return;
        void *&memory = held_.emplace_back(BlockPool::Block{use, bytes, nullptr}).memory;
        const auto allocate = [&] {
            return use == Use::pinned
                       ? cudaHostAlloc(&memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped)
                       : cudaMalloc(&memory, bytes);
        };
        if (succeeded(allocate()))
            return;
        trim(context_, 0);
        check(allocate(), use == Use::pinned ? "cudaHostAlloc" : "cudaMalloc");
    }

    ~OwnBlock() override {
        const BlockPool::Block block = held_.front();
        if (block.bytes > (block.use == Use::shared ? largest_kept : most_idle_bytes)) {
            release(context_, block);
            return;
        }
        BlockPool &pool = context_.blocks;
        {
            const std::scoped_lock lock(pool.mutex);
            auto &free_list = pool.free_list_for(block.use);
            free_list.splice(free_list.begin(), held_);
            pool.idle_bytes += block.use != Use::shared ? block.bytes : 0;
        }
        trim(context_, most_idle_bytes);
    }

    [[nodiscard]] std::span<std::byte> bytes() const override {
        return {static_cast<std::byte *>(held_.front().memory), held_.front().bytes};
    }

private:
    bool reuse(Use use, size_t bytes) {
        BlockPool &pool = context_.blocks;
        const std::scoped_lock lock(pool.mutex);
        auto &free_list = pool.free_list_for(use);
        const auto found = std::ranges::find_if(free_list, [&](const BlockPool::Block &block) {
            return block.use == use && block.bytes == bytes;
        });
        if (found == free_list.end())
            return false;
        held_.splice(held_.end(), free_list, found);
        pool.idle_bytes -= use != Use::shared ? bytes : 0;
        return true;
    }

    Context &context_;
    std::list<BlockPool::Block> held_;
};

class PeerBlock final : public PoolBuffer {
public:
    PeerBlock(const IpcHandle &ipc_handle, size_t bytes)
        : context_(current_context()), bytes_(bytes) {
        const std::scoped_lock lock(context_.blocks.mutex);
        void *&memory = bytes <= largest_kept ? context_.blocks.opened[ipc_handle] : memory_;
        if (memory == nullptr) {
            check(cudaIpcOpenMemHandle(&memory_, std::bit_cast<cudaIpcMemHandle_t>(ipc_handle),
                                       cudaIpcMemLazyEnablePeerAccess),
                  "cudaIpcOpenMemHandle");
            memory = memory_;
        }
        memory_ = memory;
    }

    ~PeerBlock() override {
        if (const Scope scope(context_); scope.entered() && bytes_ > largest_kept)
            succeeded(cudaIpcCloseMemHandle(memory_));
    }

    [[nodiscard]] std::span<std::byte> bytes() const override {
        return {static_cast<std::byte *>(memory_), bytes_};
    }

private:
    Context &context_;
    size_t bytes_;
    void *memory_ = nullptr;
};

class CudaPool final : public Pool {
public:
    [[nodiscard]] std::unique_ptr<PoolBuffer> acquire(Use use, size_t bytes,
                                                      int device) const override {
        const Scope scope(device);
        return std::make_unique<OwnBlock>(use, rounded(use, bytes));
    }

    [[nodiscard]] IpcHandle ipc_handle(const PoolBuffer &buffer, int device) const override {
        const Scope scope(device);
        cudaIpcMemHandle_t handle{};
        check(cudaIpcGetMemHandle(&handle, buffer.bytes().data()), "cudaIpcGetMemHandle");
        return std::bit_cast<IpcHandle>(handle);
    }

    [[nodiscard]] std::unique_ptr<PoolBuffer> open(const IpcHandle &ipc_handle, size_t bytes,
                                                   int device) const override {
        const Scope scope(device);
        return std::make_unique<PeerBlock>(ipc_handle, bytes);
    }
};

} // namespace

const Pool &pool() {
    static const auto *const once = new CudaPool;
    return *once;
}

} // namespace sheaf::cuda
