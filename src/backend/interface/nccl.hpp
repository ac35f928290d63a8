// NCCL's point-to-point messages, which kernels send and receive without the host.
#pragma once

#include "backend/interface/stream.hpp"

#include <array>

namespace sheaf {

class NcclCommunicator : public Interface {
public:
    struct Buffer {
        int peer;
        std::span<std::byte> bytes;
    };

    // All at once. The first use of a peer blocks until that peer has made its own call.
    virtual void exchange(std::span<const Buffer> sends, std::span<const Buffer> receives,
                          Stream &stream) = 0;

    // Throws if the network has failed.
    virtual void check_health() const = 0;

    // Ends the kernels that wait. Only the destructor may follow, which does the same. It frees
    // memory, so it blocks until the device is idle, and also until graphs that hold it are gone.
    virtual void abort() noexcept = 0;
};

class Nccl : public Interface {
public:
    using Id = std::array<int64_t, 16>;

    // Throws if the library cannot be loaded.
    virtual void require_library() const = 0;
    // One rank makes it, and gives it to all.
    [[nodiscard]] virtual Id unique_id() const = 0;

    // It blocks until all ranks have called it.
    [[nodiscard]] virtual std::unique_ptr<NcclCommunicator> connect(const Id &id, int rank,
                                                                    int size) const = 0;
};

} // namespace sheaf
