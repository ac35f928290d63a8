// Where kernels report bad indices: small slots of pinned memory, which are never freed.
#pragma once

#include "backend/interface/transfer.hpp"

#include <mutex>
#include <vector>

namespace sheaf::cuda {

// The owning context is current.
class ReportSlots {
public:
    IndexReport *take();
    // No kernel may still write it.
    void give_back(IndexReport *report) noexcept;

private:
    std::mutex mutex_;
    std::vector<IndexReport *> free_;
    size_t total_ = 0;
};

} // namespace sheaf::cuda
