// The library's pinned memory. It is reused and never freed, since cudaFreeHost waits for the
// device. Methods that allocate need the owning context to be current.
#pragma once

#include "backend/accelerator.hpp"

#include <condition_variable>
#include <mutex>
#include <vector>

namespace sheaf::cuda {

// Where kernels report bad indices.
class ReportPool {
public:
    IndexReport *take();
    // No kernel may still write it.
    void give_back(IndexReport *report) noexcept;

private:
    std::mutex mutex_;
    std::vector<IndexReport *> free_;
    size_t total_ = 0;
};

class StagingPool {
public:
    std::unique_ptr<PoolBuffer> acquire();

private:
    class Loan;

    std::mutex mutex_;
    std::condition_variable returned_;
    std::vector<std::byte *> free_;
    size_t total_ = 0;
};

} // namespace sheaf::cuda
