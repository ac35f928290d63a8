#include "mpi/transport/message_buffer.hpp"

#include "engine/queue.hpp"

#include <cstring>

namespace sheaf::mpi {
namespace {

class HostBlock final : public PoolBuffer {
public:
    explicit HostBlock(size_t bytes)
        : bytes_(static_cast<std::byte *>(operator new(bytes, line)), bytes) {}
    ~HostBlock() override { operator delete(bytes_.data(), line); }

    [[nodiscard]] std::span<std::byte> bytes() const override { return bytes_; }

private:
    static constexpr std::align_val_t line{64};
    std::span<std::byte> bytes_;
};

} // namespace

MessageBuffer::MessageBuffer(Pool::Use use, int64_t bytes, int device) {
    const auto size = static_cast<size_t>(bytes);
    if (size == 0)
        return;
    if (device == SHEAF_DEVICE_HOST)
        adopt(std::make_unique<HostBlock>(size), SHEAF_MEMORY_PAGEABLE, device);
    else
        adopt(gpu().pool.acquire(use, size, device),
              use == Pool::Use::pinned ? SHEAF_MEMORY_PINNED : SHEAF_MEMORY_DEVICE, device);
}

// It may lie on another GPU, but kernels on this one reach it.
MessageBuffer::MessageBuffer(const IpcHandle &ipc_handle, int64_t bytes, int device) {
    adopt(gpu().pool.open(ipc_handle, static_cast<size_t>(bytes), device), SHEAF_MEMORY_DEVICE,
          device);
}

void MessageBuffer::adopt(std::unique_ptr<PoolBuffer> buffer, sheaf_memory kind, int device) {
    block_ = std::move(buffer);
    const auto begin = reinterpret_cast<uintptr_t>(block_->bytes().data());
    where_ = {kind, device, begin, begin + block_->bytes().size()};
}

IpcHandle MessageBuffer::ipc_handle() const {
    return gpu().pool.ipc_handle(*block_, where_.device);
}

std::unique_ptr<Interface> MessageBuffer::visit_device() const {
    return where_.kind == SHEAF_MEMORY_DEVICE ? gpu().devices.visit(where_.device) : nullptr;
}

Stream &MessageBuffer::stream() {
    if (!stream_)
        stream_ = gpu().devices.create_side_stream(where_.device);
    return *stream_;
}

void MessageBuffer::read(int64_t offset, std::span<std::byte> into) {
    copy(into.data(), data() + offset, into.size());
}

void MessageBuffer::write(int64_t offset, std::span<const std::byte> from) {
    copy(data() + offset, from.data(), from.size());
}

void MessageBuffer::copy(void *dst, const void *src, size_t bytes) {
    if (bytes == 0)
        return;
    if (where_.kind != SHEAF_MEMORY_DEVICE) {
        std::memcpy(dst, src, bytes);
        return;
    }
    stream().copy(dst, src, bytes);
    stream().wait();
}

} // namespace sheaf::mpi
