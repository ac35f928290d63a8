#include "backend/cuda/runtime/depot.hpp"

#include "backend/cuda/backend.hpp"
#include "backend/cuda/runtime/context.hpp"

#include <bit>

namespace sheaf::cuda {
namespace {

using Use = Depot::Use;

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

class OwnBlock final : public Lease {
public:
    OwnBlock(Use use, size_t bytes) : context_(current_context()) {
        BlockPool &pool = context_.blocks;
        {
            const std::scoped_lock lock(pool.mutex);
            const auto found = std::ranges::find_if(pool.idle, [&](const BlockPool::Block &block) {
                return block.use == use && block.bytes == bytes;
            });
            if (found != pool.idle.end()) {
                held_.splice(held_.end(), pool.idle, found);
                pool.idle_bytes -= bytes;
                return;
            }
        }
        void *&memory = held_.emplace_back(BlockPool::Block{use, bytes, nullptr}).memory;
        const OutsideCapture outside;
        if (use == Use::pinned)
            check(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped),
                  "cudaHostAlloc");
        else
            check(cudaMalloc(&memory, bytes), "cudaMalloc");
    }

    ~OwnBlock() override {
        const BlockPool::Block block = held_.front();
        BlockPool &pool = context_.blocks;
        {
            const std::scoped_lock lock(pool.mutex);
            if (block.use == Use::shared ? block.bytes <= largest_kept
                                         : pool.idle_bytes + block.bytes <= most_idle_bytes) {
                pool.idle.splice(pool.idle.begin(), held_);
                pool.idle_bytes += block.bytes;
                return;
            }
        }
        if (const Scope scope(context_); scope.entered()) {
            const OutsideCapture outside;
            succeeded(block.use == Use::pinned ? cudaFreeHost(block.memory)
                                               : cudaFree(block.memory));
        }
    }

    [[nodiscard]] std::span<std::byte> bytes() const override {
        return {static_cast<std::byte *>(held_.front().memory), held_.front().bytes};
    }

private:
    Context &context_;
    std::list<BlockPool::Block> held_;
};

class PeerBlock final : public Lease {
public:
    PeerBlock(const Ticket &ticket, size_t bytes) : context_(current_context()), bytes_(bytes) {
        const std::scoped_lock lock(context_.blocks.mutex);
        void *&memory = bytes <= largest_kept ? context_.blocks.opened[ticket] : memory_;
        if (memory == nullptr) {
            const OutsideCapture outside;
            check(cudaIpcOpenMemHandle(&memory_, std::bit_cast<cudaIpcMemHandle_t>(ticket),
                                       cudaIpcMemLazyEnablePeerAccess),
                  "cudaIpcOpenMemHandle");
            memory = memory_;
        }
        memory_ = memory;
    }

    ~PeerBlock() override {
        if (const Scope scope(context_); scope.entered() && bytes_ > largest_kept) {
            const OutsideCapture outside;
            succeeded(cudaIpcCloseMemHandle(memory_));
        }
    }

    [[nodiscard]] std::span<std::byte> bytes() const override {
        return {static_cast<std::byte *>(memory_), bytes_};
    }

private:
    Context &context_;
    size_t bytes_;
    void *memory_ = nullptr;
};

class CudaDepot final : public Depot {
public:
    [[nodiscard]] std::unique_ptr<Lease> lease(Use use, size_t bytes, int device) const override {
        const Scope scope(device);
        return std::make_unique<OwnBlock>(use, rounded(use, bytes));
    }

    [[nodiscard]] Ticket ticket(const Lease &lease, int device) const override {
        const Scope scope(device);
        cudaIpcMemHandle_t handle{};
        check(cudaIpcGetMemHandle(&handle, lease.bytes().data()), "cudaIpcGetMemHandle");
        return std::bit_cast<Ticket>(handle);
    }

    [[nodiscard]] std::unique_ptr<Lease> open(const Ticket &ticket, size_t bytes,
                                              int device) const override {
        const Scope scope(device);
        return std::make_unique<PeerBlock>(ticket, bytes);
    }
};

} // namespace

const Depot &depot() {
    static const auto *const once = new CudaDepot;
    return *once;
}

} // namespace sheaf::cuda
