#include "backend/interface/pool.hpp"

#include "backend/interface/backend.hpp"
#include "support/settings.hpp"

#include <algorithm>
#include <bit>

namespace sheaf {
namespace {

using Use = Pool::Use;

// A smaller allocation would share its pages, and so its IPC handle, with the caller's own.
constexpr size_t gpu_page_bytes = size_t{2} << 20;

// Enough for one pipeline. Larger ones fall out of the processor's cache and run slower.
constexpr size_t staging_block_bytes = size_t{4} << 20;

constexpr size_t most_idle_blocks = 1024;

size_t rounded(Use use, size_t bytes) {
    if (bytes > Pool::largest_kept_shared)
        return (bytes + gpu_page_bytes - 1) / gpu_page_bytes * gpu_page_bytes;
    return std::bit_ceil(std::max<size_t>(bytes, use == Use::shared ? gpu_page_bytes : 4096));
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
    Acquired(Pool &pool, size_t kept_bytes) : pool_(pool), kept_bytes_(kept_bytes) {}

    ~Acquired() override {
        if (!held.empty())
            pool_.give_back(held, kept_bytes_);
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

    Blocks held;
    size_t staging_bytes = 0;

private:
    Pool &pool_;
    size_t kept_bytes_;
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
    auto buffer = std::make_unique<Acquired>(
        *this, std::max(kept_bytes, device_.capabilities.idle_pool_bytes));
    take(use, rounded(use, bytes), buffer->held);
    return buffer;
}

std::unique_ptr<PoolBuffer> Pool::acquire_staging() {
    const auto limit = static_cast<size_t>(settings().staging_bytes);
    const size_t bytes = std::min(staging_block_bytes, limit);
    auto buffer = std::make_unique<Acquired>(*this, SIZE_MAX);
    {
        std::unique_lock lock(mutex_);
        staging_returned_.wait(lock, [&] { return staging_bytes_ + bytes <= limit; });
        staging_bytes_ += buffer->staging_bytes = bytes;
    }
    take(Use::staging, bytes, buffer->held);
    return buffer;
}

// A block may be a quarter too large, so that long messages of varying length share one.
void Pool::take(Use use, size_t bytes, Blocks &into) {
    const uint64_t context = device_.context();
    {
        const std::scoped_lock lock(mutex_);
        const auto found = std::ranges::find_if(idle_, [&](Block &block) {
            return block.use == use && block.context == context && block.bytes >= bytes &&
                   block.bytes - bytes <= bytes / 4 && block.unused();
        });
        if (found != idle_.end())
            return into.splice(into.end(), idle_, found);
    }
    Blocks made;
    Block &block = made.emplace_back(Block{use, bytes, context});
    block.memory = with_idle_memory_freed([&] { return device_.allocate(bytes, block.kind()); });
    into.splice(into.end(), made);
}

// The newest blocks stay, as far as they fit. Staging blocks have their own limit.
void Pool::give_back(Blocks &held, size_t kept_bytes) noexcept {
    if (held.front().use == Use::shared && held.front().bytes > largest_kept_shared)
        return free(held);
    Blocks evicted;
    {
        const std::scoped_lock lock(mutex_);
        idle_.splice(idle_.begin(), held);
        size_t blocks = 0;
        for (auto next = idle_.begin(); next != idle_.end() && kept_bytes != SIZE_MAX;) {
            const auto block = next++;
            if (block->use == Use::shared || block->use == Use::staging)
                continue;
            if (block->bytes <= kept_bytes && ++blocks <= most_idle_blocks)
                kept_bytes -= block->bytes;
            else if (block->unused())
                evicted.splice(evicted.end(), idle_, block);
        }
    }
    free(evicted);
}

void Pool::trim() noexcept {
    Blocks evicted;
    {
        const std::scoped_lock lock(mutex_);
        for (auto next = idle_.begin(); next != idle_.end();)
            if (const auto block = next++; block->use != Use::shared && block->unused())
                evicted.splice(evicted.end(), idle_, block);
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
