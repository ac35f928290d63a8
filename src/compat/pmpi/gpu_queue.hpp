// The interposer's moves, and the blocks that they go through.
#pragma once

#include "compat/pmpi/typed_buffer.hpp"

namespace sheaf::pmpi {

// Memory from the library's pool, or from another process.
class Block {
public:
    Block() = default;
    // Pageable memory stands in for what has run out, or is too much to keep pinned.
    Block(int64_t bytes, MemoryType wanted);
    explicit Block(sheaf_block adopted);

    [[nodiscard]] void *at(int64_t offset) const { return moved(data_, offset); }
    [[nodiscard]] bool on_host() const { return on_host_; }

private:
    Owned<sheaf_block, sheaf_pool_release> block_;
    void *data_ = nullptr;
    bool on_host_ = false;
};

// Host memory that this GPU copies quickly. SHEAF_DEVICE_HOST gives pageable memory.
inline MemoryType pinned_for(int device) {
    return device != SHEAF_DEVICE_HOST ? MemoryType{SHEAF_MEMORY_PINNED, device} : MemoryType{};
}

// Moves that run in order, so that one wait serves them all. They are on the GPU's default stream,
// or with SHEAF_PMPI_OVERLAP on a stream of the interposer's own.
class GpuQueue {
public:
    // With SHEAF_DEVICE_HOST it is the null queue, and each move blocks.
    explicit GpuQueue(int device, bool always_own_stream = false);
    GpuQueue(const GpuQueue &) = delete;
    GpuQueue &operator=(const GpuQueue &) = delete;
    ~GpuQueue();

    // For moves that are waited for at once, which the null queue does with less work.
    static GpuQueue for_one_move(int device);

    [[nodiscard]] sheaf_queue use();

    // Of the packed bytes [offset, offset + bytes).
    void pack(const View &from, int64_t offset, int64_t bytes, void *packed);
    void unpack(const void *packed, const View &to, int64_t offset, int64_t bytes, sheaf_op op);

    void wait();

private:
    Owned<sheaf_queue, sheaf_queue_free> owned_;
    sheaf_queue queue_ = nullptr;
    bool busy_ = false;
};

} // namespace sheaf::pmpi
