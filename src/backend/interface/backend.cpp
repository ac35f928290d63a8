#include "backend/interface/backend.hpp"

#include <algorithm>
#include <bit>

namespace sheaf {
namespace {

std::vector<Backend *> &registry() {
    static auto *const once = new std::vector(builtin_backends());
    return *once;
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
        if ((in_use != nullptr && backend == &in_use->backend()) || backend->active())
            locator.asked_ |= bit;
        bit <<= 1;
    }
    return locator;
}

Allocation Locator::locate(uintptr_t address) const {
    for (unsigned rest = asked_; rest != 0; rest &= rest - 1)
        if (const Allocation found =
                registry()[static_cast<size_t>(std::countr_zero(rest))]->locate(address);
            found.device != nullptr)
            return found;
    return {};
}

} // namespace sheaf
