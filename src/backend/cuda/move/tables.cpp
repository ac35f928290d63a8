#include "backend/cuda/move/tables.hpp"

#include "support/error.hpp"

namespace sheaf::cuda {

Uploads::Key upload_key(uint64_t variant) {
    return {&device_at(0).backend(), current_context().id(), variant};
}

const std::byte *Tables::of(const Node &node) {
    const Uploads::Key key = upload_key(0);
    auto &[mutex, uploads] = uploads_of(node);
    const std::scoped_lock lock(mutex);
    auto known = uploads.find(key);
    if (known == uploads.end()) {
        if (stream_ != nullptr && stream_->capturing())
            fail(SHEAF_ERR_UNSUPPORTED,
                 "a type's first use on a GPU uploads its tables, which graph capture forbids: use "
                 "it once before, or make a plan");
        const std::vector<std::byte> descriptor = simt::flatten(node);
        known = uploads.emplace_hint(known, key,
                                     std::make_shared<DeviceBuffer>(descriptor.size(), descriptor));
    }
    return used_.emplace_back(std::static_pointer_cast<DeviceBuffer>(known->second))->data();
}

// Any first use makes a type ready for capture.
void Tables::prepare(const Node &node) {
    if (stream_ == nullptr || !stream_->capturing()) {
        of(node);
        used_.pop_back();
    }
}

const std::byte *Tables::upload_bytes(std::span<const std::byte> bytes) {
    return used_.emplace_back(std::make_shared<DeviceBuffer>(bytes.size(), bytes))->data();
}

std::vector<std::shared_ptr<DeviceBuffer>> Tables::take_used() {
    std::ranges::sort(used_);
    used_.erase(std::unique(used_.begin(), used_.end()), used_.end());
    return std::move(used_);
}

} // namespace sheaf::cuda
