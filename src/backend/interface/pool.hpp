// A device's blocks of pinned and of device memory. They are kept for reuse, since pinning is slow
// and a free may wait for the whole device.
#pragma once

#include "backend/interface/stream.hpp"
#include "support/error.hpp"

#include <sheaf/memory.h>

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>

namespace sheaf {

class Pool {
public:
    enum class Use : uint8_t {
        pinned,
        device,
        shared, // device memory that other processes open
        staging // pinned
    };

    // Peers keep a shared block of up to this size open for good, so it is never freed. Both ends
    // know the size, and so agree.
    static constexpr size_t largest_kept_shared = size_t{64} << 20;

    explicit Pool(Device &device) : device_(device) {}

    // At least `bytes`. No queued work may use it when it is destroyed, except by keep_until. The
    // pool keeps as many idle bytes as its device asks for, or the largest `kept_bytes` if more.
    [[nodiscard]] std::unique_ptr<PoolBuffer> acquire(Use use, size_t bytes, size_t kept_bytes = 0);

    // The pinned memory of one staged copy. It waits while SHEAF_STAGING_BYTES are in use.
    [[nodiscard]] std::unique_ptr<PoolBuffer> acquire_staging();

    // Whether the address lies in pinned memory that was acquired, and is still in use.
    [[nodiscard]] bool lends_pinned(uintptr_t address);

    // Frees every idle block that may be freed. Nothing may while a stream waits for a flag.
    void trim() noexcept;

private:
    class Acquired;
    struct Block {
        Use use;
        size_t bytes;
        uint64_t context;
        void *memory = nullptr;
        std::unique_ptr<Event> last_use = nullptr;
        std::span<std::byte> slab{}; // if it is only a part of an allocation
        bool kept = false;           // for good

        [[nodiscard]] sheaf_memory kind() const;
        // Against kept_bytes_. Staging blocks have their own limit.
        [[nodiscard]] bool counts() const { return use == Use::pinned || use == Use::device; }
        // No peer keeps it open.
        [[nodiscard]] bool large_shared() const {
            return use == Use::shared && bytes > largest_kept_shared && !kept;
        }
        bool unused() noexcept;
    };
    // An acquired block keeps its own link, so that giving it back cannot fail.
    using Blocks = std::list<Block>;

    void take(Use use, size_t bytes, Blocks &into);
    void cut_from_slab(Block &block);
    void give_back(Blocks &held) noexcept;
    void take_idle(Blocks::iterator block, Blocks &into) noexcept;
    void free(Blocks &blocks) noexcept;

    Device &device_;
    std::mutex mutex_;
    Blocks idle_;                           // the newest first
    std::span<std::byte> slab_, slab_rest_; // for small shared blocks
    uint64_t slab_context_ = 0;
    size_t idle_bytes_ = 0, idle_blocks_ = 0, kept_bytes_ = 0;
    std::multimap<uintptr_t, size_t> lent_pinned_; // the size, by the address
    size_t staging_bytes_ = 0;                     // in use
    std::condition_variable staging_returned_;
};

// Pageable memory needs no pool. It is aligned as the others are, to 256 bytes.
std::unique_ptr<PoolBuffer> pageable_buffer(size_t bytes);

// Of every backend.
void trim_all_pools() noexcept;

// Every allocation on a device or of pinned memory goes through this, so that none fails while the
// library keeps idle memory.
template <class Allocate>
auto with_idle_memory_freed(const Allocate &allocate) {
    try {
        return allocate();
    } catch (const Failure &failure) {
        if (failure.status() != SHEAF_ERR_NO_MEMORY)
            throw;
    }
    trim_all_pools();
    return allocate();
}

} // namespace sheaf
