#include "mpi/transport/message_buffer.hpp"

#include <cstring>

namespace sheaf::mpi {

MessageBuffer::MessageBuffer(Pool::Use use, int64_t bytes, Device *device) {
    const auto size = static_cast<size_t>(bytes);
    if (size == 0)
        return;
    if (device == nullptr)
        adopt(pageable_buffer(size), SHEAF_MEMORY_PAGEABLE, device);
    else
        adopt(device->pool().acquire(use, size),
              use == Pool::Use::pinned ? SHEAF_MEMORY_PINNED : SHEAF_MEMORY_DEVICE, device);
}

// It may lie on another GPU, but kernels on this one reach it.
MessageBuffer::MessageBuffer(const IpcHandle &ipc_handle, int64_t bytes, Device *device) {
    adopt(device->required_ipc().open(ipc_handle, static_cast<size_t>(bytes)), SHEAF_MEMORY_DEVICE,
          device);
}

void MessageBuffer::adopt(std::unique_ptr<PoolBuffer> buffer, sheaf_memory kind, Device *device) {
    block_ = std::move(buffer);
    const auto begin = reinterpret_cast<uintptr_t>(block_->bytes().data());
    where_ = {kind, device, begin, begin + block_->bytes().size()};
}

MessageBuffer::Shared MessageBuffer::shared() const {
    const std::span<std::byte> whole = block_->allocation();
    return {where_.device->required_ipc().handle_of(*block_), std::ssize(whole),
            data() - whole.data()};
}

std::unique_ptr<Interface> MessageBuffer::visit_device() const {
    return where_.kind == SHEAF_MEMORY_DEVICE ? where_.device->visit() : nullptr;
}

void MessageBuffer::read(int64_t offset, std::span<std::byte> into) const {
    copy(into.data(), data() + offset, into.size());
}

void MessageBuffer::write(int64_t offset, std::span<const std::byte> from) const {
    copy(data() + offset, from.data(), from.size());
}

void MessageBuffer::copy(void *dst, const void *src, size_t bytes) const {
    if (bytes == 0)
        return;
    if (where_.kind == SHEAF_MEMORY_DEVICE)
        where_.device->copy_now(dst, src, bytes);
    else
        std::memcpy(dst, src, bytes);
}

} // namespace sheaf::mpi
