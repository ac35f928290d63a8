// Memory of the library's own, in which packed bytes wait.
#pragma once

#include "backend/interface/device.hpp"

namespace sheaf::mpi {

class MessageBuffer {
public:
    MessageBuffer() = default;
    // Pageable if `device` is the host, whatever the use.
    MessageBuffer(Pool::Use use, int64_t bytes, Device *device);
    // Another process's whole allocation.
    MessageBuffer(const IpcHandle &ipc_handle, int64_t bytes, Device *device);

    [[nodiscard]] std::byte *data() const { return reinterpret_cast<std::byte *>(where_.begin); }
    [[nodiscard]] int64_t capacity() const {
        return static_cast<int64_t>(where_.end - where_.begin);
    }
    [[nodiscard]] const Allocation &allocation() const { return where_; }

    // Of the allocation that it lies in.
    struct Shared {
        IpcHandle handle{};
        int64_t bytes = 0, offset = 0;
    };
    [[nodiscard]] Shared shared() const;
    void keep_for_good() {
        if (block_)
            block_->keep_for_good();
    }

    // A CUDA-aware MPI works in the thread's current context, so keep this while handing it the
    // message buffer.
    [[nodiscard]] std::unique_ptr<Interface> visit_device() const;

    // Queued work may use the memory until then, though the buffer is destroyed.
    void keep_until(std::unique_ptr<Event> last_use) { block_->keep_until(std::move(last_use)); }

    // These block.
    void read(int64_t offset, std::span<std::byte> into) const;
    void write(int64_t offset, std::span<const std::byte> from) const;

private:
    void adopt(std::unique_ptr<PoolBuffer> buffer, sheaf_memory kind, Device *device);
    void copy(void *dst, const void *src, size_t bytes) const;

    std::unique_ptr<PoolBuffer> block_;
    Allocation where_;
};

} // namespace sheaf::mpi
