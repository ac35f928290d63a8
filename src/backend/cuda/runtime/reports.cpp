#include "backend/cuda/runtime/reports.hpp"

#include "backend/cuda/runtime/driver.hpp"
#include "backend/interface/pool.hpp"

namespace sheaf::cuda {
namespace {

constexpr size_t reports_per_page = 4096 / sizeof(IndexReport);

} // namespace

IndexReport *ReportSlots::take() {
    const std::scoped_lock lock(mutex_);
    if (free_.empty()) {
        free_.reserve(total_ + reports_per_page); // so that giving back cannot fail
        auto *page = static_cast<IndexReport *>(with_idle_memory_freed(
            [] { return allocate_pinned(reports_per_page * sizeof(IndexReport)); }));
        for (size_t index = 0; index < reports_per_page; ++index)
            free_.push_back(page + index);
        total_ += reports_per_page;
    }
    IndexReport *report = free_.back();
    free_.pop_back();
    *report = {};
    return report;
}

void ReportSlots::give_back(IndexReport *report) noexcept {
    const std::scoped_lock lock(mutex_);
    free_.push_back(report);
}

} // namespace sheaf::cuda
