#include "backend/interface/pool.hpp"

#include "backend/interface/backend.hpp"
#include "backend/interface/waits.hpp"
#include "support/settings.hpp"

#include <algorithm>
#include <bit>

namespace sheaf {
namespace {

using Use = Pool::Use;

// A smaller allocation would share its pages, and so its IPC handle, with the caller's own. So
// small shared blocks are cut from slabs of this size.
constexpr size_t gpu_page_bytes = size_t{2} << 20;

// Enough for one pipeline. Larger ones fall out of the processor's cache and run slower.
constexpr size_t staging_block_bytes = size_t{4} << 20;

constexpr size_t most_idle_blocks = 1024;

// Four sizes to each doubling, so that messages of varying length share their blocks.
size_t rounded(Use use, size_t bytes) {
    if (use == Use::shared && bytes <= gpu_page_bytes)
        return std::bit_ceil(std::max<size_t>(bytes, 256));
    const size_t step = bytes > Pool::largest_kept_shared
                            ? gpu_page_bytes
                            : std::max<size_t>(std::bit_floor(bytes) / 4, 4096);
    return std::max((bytes + step - 1) / step * step, step);
}

class PageableBuffer final : public PoolBuffer {
public:
    explicit PageableBuffer(size_t bytes)
        : bytes_(static_cast<std::byte *>(operator new(bytes, alignment)), bytes) {}
    ~PageableBuffer() override { operator delete(bytes_.data(), alignment); }

    [[nodiscard]] std::span<std::byte> bytes() const override { return bytes_; }

private:
    static constexpr std::align_val_t alignment{256};
    std::span<std::byte> bytes_;
};

} // namespace

class Pool::Acquired final : public PoolBuffer {
public:
    explicit Acquired(Pool &pool) : pool_(pool) {}

    ~Acquired() override {
        if (lent) {
            const std::scoped_lock lock(pool_.mutex_);
            pool_.lent_pinned_.erase(*lent);
        }
        if (!held.empty())
            pool_.give_back(held);
        if (staging_bytes == 0)
            return;
        const std::scoped_lock lock(pool_.mutex_);
        pool_.staging_bytes_ -= staging_bytes;
        pool_.staging_returned_.notify_one();
    }

    [[nodiscard]] std::span<std::byte> bytes() const override {
        return {static_cast<std::byte *>(held.front().memory), held.front().bytes};
    }
    void keep_until(std::unique_ptr<Event> last_use) override {
        held.front().last_use = std::move(last_use);
    }
    void keep_for_good() override { held.front().kept = true; }
    [[nodiscard]] std::span<std::byte> allocation() const override {
        return held.front().slab.empty() ? bytes() : held.front().slab;
    }

    Blocks held;
    std::optional<std::multimap<uintptr_t, size_t>::iterator> lent;
    size_t staging_bytes = 0;

private:
    Pool &pool_;
};

sheaf_memory Pool::Block::kind() const {
    return use == Use::pinned || use == Use::staging ? SHEAF_MEMORY_PINNED : SHEAF_MEMORY_DEVICE;
}

bool Pool::Block::unused() noexcept {
    try {
        if (last_use && !last_use->done())
            return false;
    } catch (...) { // NOLINT(bugprone-empty-catch): the device was reset, or has failed
    }
    last_use.reset();
    return true;
}

std::unique_ptr<PoolBuffer> Pool::acquire(Use use, size_t bytes, size_t kept_bytes) {
    auto buffer = std::make_unique<Acquired>(*this);
    take(use, rounded(use, bytes), buffer->held);
    const std::scoped_lock lock(mutex_);
    kept_bytes_ = std::max({kept_bytes_, kept_bytes, device_.capabilities.idle_pool_bytes});
    if (const Block &block = buffer->held.front(); use == Use::pinned)
        buffer->lent = lent_pinned_.emplace(reinterpret_cast<uintptr_t>(block.memory), block.bytes);
    return buffer;
}

bool Pool::lends_pinned(uintptr_t address) {
    const std::scoped_lock lock(mutex_);
    const auto after = lent_pinned_.upper_bound(address);
    return after != lent_pinned_.begin() &&
           address - std::prev(after)->first < std::prev(after)->second;
}

std::unique_ptr<PoolBuffer> Pool::acquire_staging() {
    const auto limit = static_cast<size_t>(settings().staging_bytes);
    const size_t bytes = std::min(staging_block_bytes, limit);
    auto buffer = std::make_unique<Acquired>(*this);
    {
        std::unique_lock lock(mutex_);
        staging_returned_.wait(lock, [&] { return staging_bytes_ + bytes <= limit; });
        staging_bytes_ += buffer->staging_bytes = bytes;
    }
    take(Use::staging, bytes, buffer->held);
    return buffer;
}

// A block may be a quarter too large, so that long messages of varying length share one. Shared
// blocks are rarely freed, so one of those may be almost twice the size.
void Pool::take(Use use, size_t bytes, Blocks &into) {
    const uint64_t context = device_.context();
    const size_t slack = use == Use::shared && bytes <= largest_kept_shared ? bytes - 1 : bytes / 4;
    {
        const std::scoped_lock lock(mutex_);
        const auto found = std::ranges::find_if(idle_, [&](Block &block) {
            return block.use == use && block.context == context && block.bytes >= bytes &&
                   block.bytes - bytes <= slack && block.unused();
        });
        if (found != idle_.end())
            return take_idle(found, into);
    }
    Blocks made;
    Block &block = made.emplace_back(Block{use, bytes, context});
    if (use == Use::shared && bytes < gpu_page_bytes)
        cut_from_slab(block);
    else
        block.memory =
            with_idle_memory_freed([&] { return device_.allocate(bytes, block.kind()); });
    into.splice(into.end(), made);
}

void Pool::cut_from_slab(Block &block) {
    std::unique_lock lock(mutex_);
    if (slab_context_ != block.context || slab_rest_.size() < block.bytes) {
        lock.unlock();
        void *memory = with_idle_memory_freed(
            [&] { return device_.allocate(gpu_page_bytes, SHEAF_MEMORY_DEVICE); });
        lock.lock();
        slab_ = slab_rest_ = {static_cast<std::byte *>(memory), gpu_page_bytes};
        slab_context_ = block.context;
    }
    block.memory = slab_rest_.data();
    block.slab = slab_;
    slab_rest_ = slab_rest_.subspan(block.bytes);
}

void Pool::take_idle(Blocks::iterator block, Blocks &into) noexcept {
    if (block->counts()) {
        idle_bytes_ -= block->bytes;
        --idle_blocks_;
    }
    into.splice(into.end(), idle_, block);
}

// The blocks that have lain idle longest make room, unless the new one could never fit.
void Pool::give_back(Blocks &held) noexcept {
    Block &returned = held.front();
    Blocks evicted;
    std::unique_lock lock(mutex_);
    std::optional<bool> blocked; // asked only if there is something to free
    const auto may_free = [&] {
        return !(blocked ? *blocked : blocked.emplace(StreamWaits::any_pending()));
    };
    if ((returned.counts() ? returned.bytes > kept_bytes_ && returned.unused()
                           : returned.large_shared()) &&
        may_free()) {
        evicted.swap(held);
    } else if (idle_.splice(idle_.begin(), held); returned.counts()) {
        idle_bytes_ += returned.bytes;
        ++idle_blocks_;
    }
    for (auto end = idle_.end(); end != idle_.begin() &&
                                 (idle_bytes_ > kept_bytes_ || idle_blocks_ > most_idle_blocks) &&
                                 may_free();)
        if (const auto block = std::prev(end); block->counts() && block->unused())
            take_idle(block, evicted);
        else
            end = block;
    lock.unlock();
    free(evicted);
}

void Pool::trim() noexcept {
    if (StreamWaits::any_pending())
        return;
    Blocks evicted;
    {
        const std::scoped_lock lock(mutex_);
        for (auto next = idle_.begin(); next != idle_.end();)
            if (const auto block = next++;
                (block->use != Use::shared || block->large_shared()) && block->unused())
                take_idle(block, evicted);
    }
    free(evicted);
}

void Pool::free(Blocks &blocks) noexcept {
    for (const Block &block : blocks)
        try {
            device_.free(block.memory, block.kind(), block.context);
        } catch (...) { // NOLINT(bugprone-empty-catch): a failure only leaks it
        }
}

std::unique_ptr<PoolBuffer> pageable_buffer(size_t bytes) {
    return std::make_unique<PageableBuffer>(bytes);
}

void trim_all_pools() noexcept {
    for (Backend *backend : backends())
        backend->trim();
}

} // namespace sheaf
