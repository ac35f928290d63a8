#include "backend/interface/backend.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

namespace sheaf {
namespace {

std::vector<Backend *> &registry() {
    static auto *const once = new std::vector(builtin_backends());
    return *once;
}

struct OpenedRanges {
    std::mutex mutex;
    std::multimap<uintptr_t, Allocation> by_end;
};

OpenedRanges &opened_ranges() {
    static auto *const once = new OpenedRanges;
    return *once;
}

std::atomic<size_t> opened_range_count;

Allocation as_opened(uintptr_t address, const Allocation &found) {
    OpenedRanges &opened = opened_ranges();
    const std::scoped_lock lock(opened.mutex);
    const auto next = opened.by_end.upper_bound(address);
    return next != opened.by_end.end() && next->second.begin <= address ? next->second : found;
}

} // namespace

std::span<Backend *const> backends() {
    return registry();
}

Backend *counted_backend() {
    return !registry().empty() && registry()[0]->counted() ? registry()[0] : nullptr;
}

void register_backend(Backend &backend) {
    registry().insert(registry().begin(), &backend);
}

void Backend::trim() noexcept {
    for (const auto &device : devices_)
        device->pool().trim();
}

int Device::number() const {
    const auto position = std::ranges::find(registry(), &backend_) - registry().begin();
    return static_cast<int>(position) * Backend::max_devices + ordinal_;
}

Locator Locator::of_active_backends(const Device *in_use) {
    Locator locator;
    for (unsigned bit = 1; const Backend *backend : registry()) {
        if ((in_use != nullptr && backend == &in_use->backend()) ||
            (!backend->dormant() && backend->active()))
            locator.asked_ |= bit;
        bit <<= 1;
    }
    return locator;
}

OpenedRange::OpenedRange(std::span<std::byte> bytes, Device &device) {
    const auto begin = reinterpret_cast<uintptr_t>(bytes.data()), end = begin + bytes.size();
    const std::scoped_lock lock(opened_ranges().mutex);
    entry_ =
        opened_ranges().by_end.emplace(end, Allocation{SHEAF_MEMORY_DEVICE, &device, begin, end});
    ++opened_range_count;
}

OpenedRange::~OpenedRange() {
    const std::scoped_lock lock(opened_ranges().mutex);
    opened_ranges().by_end.erase(entry_);
    --opened_range_count;
}

Allocation Locator::locate(uintptr_t address) const {
    for (unsigned rest = asked_; rest != 0; rest &= rest - 1)
        if (const Allocation found =
                registry()[static_cast<size_t>(std::countr_zero(rest))]->locate(address);
            found.device != nullptr)
            return opened_range_count.load(std::memory_order_relaxed) > 0
                       ? as_opened(address, found)
                       : found;
    return {};
}

} // namespace sheaf
