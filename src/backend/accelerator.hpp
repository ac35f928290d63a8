// What a GPU backend implements: one small interface for each role. Every method is thread-safe,
// throws Failure, and leaves the caller's current device as it was.
#pragma once

#include "backend/product.hpp"
#include "backend/transfer.hpp"

#include <sheaf/info.h>
#include <sheaf/memory.h>

#include <array>
#include <memory>
#include <optional>
#include <span>

namespace sheaf {

class Interface {
public:
    Interface() = default;
    Interface(const Interface &) = delete;
    Interface &operator=(const Interface &) = delete;
    virtual ~Interface() = default;
};

enum class Access : uint8_t { read, write };

// The GPUs that may not touch some memory, one bit for each.
struct Protection {
    uint64_t no_read = 0, no_write = 0;

    static constexpr Protection against_all_gpus() { return {UINT64_MAX, UINT64_MAX}; }
    static constexpr uint64_t bit(int device) { return uint64_t{1} << (device & 63); }

    [[nodiscard]] bool allows(int device, Access access) const {
        return ((access == Access::read ? no_read : no_write) & bit(device)) == 0;
    }
    bool operator==(const Protection &) const = default;
};

// The processor may touch pinned memory. Host memory that only a GPU may touch is device memory.
struct Location {
    sheaf_memory kind = SHEAF_MEMORY_PAGEABLE;
    int device = SHEAF_DEVICE_HOST;
    uintptr_t begin = 0; // of the allocation or the mapping; unknown for pageable memory
    uintptr_t end = 0;
    Protection protection{};
    uintptr_t reservation_end = 0; // if it is one mapping in a reserved range of addresses

    bool operator==(const Location &) const = default;
};

// Memory on loan from a pool.
class PoolBuffer : public Interface {
public:
    [[nodiscard]] virtual std::span<std::byte> bytes() const = 0;
};

class Memory : public Interface {
public:
    // False while the process cannot hold any memory of this backend. It initialises nothing.
    [[nodiscard]] virtual bool possible() const = 0;
    [[nodiscard]] virtual Location locate(uintptr_t address) const = 0;
    [[nodiscard]] virtual void *allocate(size_t bytes, sheaf_memory kind, int device) const = 0;
    virtual void release(void *pointer, const Location &location) const = 0;
    // Waits while the pool is all on loan.
    [[nodiscard]] virtual std::unique_ptr<PoolBuffer> acquire_staging(int device) const = 0;
};

// What another process of this node needs to open a block of memory.
using IpcHandle = std::array<std::byte, 64>;

// Lends the blocks in which messages wait. No queued work may use a block when its buffer is
// destroyed.
class Pool : public Interface {
public:
    enum class Use : uint8_t { pinned, device, shared };

    [[nodiscard]] virtual std::unique_ptr<PoolBuffer> acquire(Use use, size_t bytes,
                                                              int device) const = 0;
    // Of a buffer for Use::shared.
    [[nodiscard]] virtual IpcHandle ipc_handle(const PoolBuffer &buffer, int device) const = 0;
    // Another process's block, of the size that its buffer has, for `device` to write.
    [[nodiscard]] virtual std::unique_ptr<PoolBuffer> open(const IpcHandle &ipc_handle,
                                                           size_t bytes, int device) const = 0;
};

class Event : public Interface {
public:
    virtual void wait() = 0;
    virtual bool done() = 0;
};

class Stream : public Interface {
public:
    [[nodiscard]] virtual int device() const = 0;
    [[nodiscard]] virtual void *native() const = 0;
    virtual bool capturing() = 0;
    virtual void wait() = 0;
    virtual bool idle() = 0;
    // Waits, then returns and clears what kernels have reported.
    virtual IndexReport drain() = 0;
    virtual std::unique_ptr<Event> record() = 0;
    virtual void wait_event(Event &event) = 0;
    // By a copy engine, which works beside the kernels.
    virtual void copy(void *dst, const void *src, size_t bytes) = 0;
    virtual void copy_rows(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
                           size_t row_bytes, size_t rows) = 0;
    // Device memory for the work that this stream is given while the buffer lasts.
    [[nodiscard]] virtual std::unique_ptr<PoolBuffer> borrow(size_t bytes) = 0;
};

class Devices : public Interface {
public:
    virtual int count(const char *&why_none) const = 0;
    virtual void describe(int device, sheaf_device_info &info) const = 0;
    // The exceptions: make it the calling thread's current device, for good or while the result
    // lives.
    virtual void select(int device) const = 0;
    [[nodiscard]] virtual std::unique_ptr<Interface> visit(int device) const = 0;
    [[nodiscard]] virtual std::unique_ptr<Stream> create_stream(int device) const = 0;
    // One that the default stream does not order.
    [[nodiscard]] virtual std::unique_ptr<Stream> create_side_stream(int device) const = 0;
    [[nodiscard]] virtual std::unique_ptr<Stream> borrow_stream(void *native) const = 0;
    [[nodiscard]] virtual std::unique_ptr<Stream> default_stream(int device) const = 0;
};

// Transfers prepared to run together, in any order. It may be destroyed while runs are queued.
class Batch : public Interface {
public:
    virtual void run(Stream &stream) = 0;
    // False once its device was reset.
    [[nodiscard]] virtual bool usable() const = 0;
};

// The device can reach every byte of the transfers that it is given, and none is empty.
class Mover : public Interface {
public:
    virtual void run(const Transfer &transfer, Stream &stream) const = 0;
    [[nodiscard]] virtual std::unique_ptr<Batch> prepare(std::span<const Transfer> transfers,
                                                         int device) const = 0;
};

// The device memory that a product may use beside its operands.
struct Allowance {
    int64_t bytes;
    // Without it the product borrows what it needs: `bytes` at most, or a plain one's partial sums.
    std::byte *data = nullptr;
};

// The device can reach every operand.
class Multiplier : public Interface {
public:
    virtual void run(const Product &product, Stream &stream, Allowance allowed) const = 0;
};

struct Accelerator {
    const Memory &memory;
    const Pool &pool;
    const Devices &devices;
    const Mover &mover;
    const Multiplier &multiplier;
    // Named ranges for a profiler.
    void (*enter_range)(const char *name);
    void (*leave_range)();
    const char *compiler;
    const char *version;
    const char *architectures;
};

// Null in a host-only build.
const Accelerator *accelerator();

} // namespace sheaf
