// Uploads the device descriptors of nodes. Each stays with its node, once for each context.
#pragma once

#include "backend/cuda/runtime/buffer.hpp"
#include "backend/interface/uploads.hpp"
#include "backend/simt/maps.hpp"

namespace sheaf::cuda {

// Within a Scope. Variant 0 is the descriptor.
Uploads::Key upload_key(uint64_t variant);

// Within a Scope.
class Tables final : public simt::Descriptors {
public:
    // An upload is refused while `stream`, if given, is being captured.
    explicit Tables(Stream *stream) : stream_(stream) {}

    const std::byte *of(const Node &node) override;
    void prepare(const Node &node) override;

    // Those handed out so far, each once.
    std::vector<std::shared_ptr<DeviceBuffer>> take_used();

private:
    const std::byte *upload_bytes(std::span<const std::byte> bytes) override;

    Stream *stream_;
    std::vector<std::shared_ptr<DeviceBuffer>> used_;
};

} // namespace sheaf::cuda
