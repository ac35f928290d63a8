#include "mpi/transport/buffer_set.hpp"

namespace sheaf::mpi {

std::shared_ptr<MessageBuffer> BufferSet::take(int64_t user, Pool::Use use, int64_t bytes,
                                               Device *device) {
    if (bytes == 0)
        return std::make_shared<MessageBuffer>();
    std::erase_if(local_, [](const Local &local) { return local.buffer.expired(); });
    std::shared_ptr<MessageBuffer> best;
    Local *entry = nullptr;
    for (Local &local : local_)
        if (auto buffer = local.buffer.lock(); local.use == use && !local.users.contains(user) &&
                                               buffer->capacity() >= bytes &&
                                               (!best || buffer->capacity() < best->capacity())) {
            best = std::move(buffer);
            entry = &local;
        }
    if (entry == nullptr) {
        best = std::make_shared<MessageBuffer>(use, bytes, device);
        entry = &local_.emplace_back(Local{use, best, {}});
    }
    entry->users.insert(user);
    return best;
}

std::shared_ptr<MessageBuffer> BufferSet::take_unshared(Pool::Use use, int64_t bytes,
                                                        Device *device) {
    auto buffer = std::make_shared<MessageBuffer>(use, bytes, device);
    local_.push_back({std::nullopt, buffer, {}});
    return buffer;
}

// Both ends added the same ones in the same order, so they find the same.
std::shared_ptr<DirectBuffers> BufferSet::find(uint64_t process, int64_t out, int64_t in) const {
    for (auto [next, end] = direct_.equal_range(process); next != end; ++next)
        if (auto buffers = next->second.lock(); buffers && buffers->holds(out, in))
            return buffers;
    return nullptr;
}

void BufferSet::add(uint64_t process, const std::shared_ptr<DirectBuffers> &buffers) {
    if (users_ > 1) // a first user, who may have thousands of peers, finds none to drop
        std::erase_if(direct_, [](const auto &entry) { return entry.second.expired(); });
    direct_.emplace(process, buffers);
}

int64_t BufferSet::bytes(bool on_gpu) const {
    int64_t total = 0;
    for (const Local &local : local_)
        if (const auto buffer = local.buffer.lock();
            buffer && (buffer->allocation().kind == SHEAF_MEMORY_DEVICE) == on_gpu)
            total += buffer->capacity();
    for (const auto &[process, entry] : direct_)
        if (const auto buffers = entry.lock(); buffers && buffers->on_gpu() == on_gpu)
            total += buffers->own_bytes();
    return total;
}

} // namespace sheaf::mpi
