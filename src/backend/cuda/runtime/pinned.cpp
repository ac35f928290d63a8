#include "backend/cuda/runtime/pinned.hpp"

#include "backend/cuda/runtime/driver.hpp"
#include "support/settings.hpp"

namespace sheaf::cuda {
namespace {

constexpr size_t reports_per_page = 4096 / sizeof(IndexReport);

// Enough for one pipeline. Larger ones fall out of the processor's cache and run slower.
constexpr size_t slab_bytes = size_t{4} << 20;

void *allocate_pinned(size_t bytes) {
    void *memory = nullptr;
    check(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped),
          "cudaHostAlloc");
    return memory;
}

} // namespace

IndexReport *ReportPool::take() {
    const std::scoped_lock lock(mutex_);
    if (free_.empty()) {
        free_.reserve(total_ + reports_per_page); // so that giving back cannot fail
        auto *page =
            static_cast<IndexReport *>(allocate_pinned(reports_per_page * sizeof(IndexReport)));
        for (size_t index = 0; index < reports_per_page; ++index)
            free_.push_back(page + index);
        total_ += reports_per_page;
    }
    IndexReport *report = free_.back();
    free_.pop_back();
    *report = {};
    return report;
}

void ReportPool::give_back(IndexReport *report) noexcept {
    const std::scoped_lock lock(mutex_);
    free_.push_back(report);
}

class StagingPool::Loan final : public PoolBuffer {
public:
    explicit Loan(StagingPool &pool) : pool_(pool) {
        const auto limit = static_cast<size_t>(settings().staging_bytes);
        const size_t size = std::min(slab_bytes, limit);
        std::unique_lock lock(pool.mutex_);
        pool.returned_.wait(
            lock, [&] { return !pool.free_.empty() || (pool.total_ + 1) * size <= limit; });
        if (pool.free_.empty()) {
            pool.free_.reserve(pool.total_ + 1); // so that giving back cannot fail
            pool.free_.push_back(static_cast<std::byte *>(allocate_pinned(size)));
            ++pool.total_;
        }
        slab_ = {pool.free_.back(), size};
        pool.free_.pop_back();
    }

    ~Loan() override {
        const std::scoped_lock lock(pool_.mutex_);
        pool_.free_.push_back(slab_.data());
        pool_.returned_.notify_all();
    }

    [[nodiscard]] std::span<std::byte> bytes() const override { return slab_; }

private:
    StagingPool &pool_;
    std::span<std::byte> slab_;
};

std::unique_ptr<PoolBuffer> StagingPool::acquire() {
    return std::make_unique<Loan>(*this);
}

} // namespace sheaf::cuda
