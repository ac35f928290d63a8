// One GPU, and the services that it owns. Every method is thread-safe, throws Failure, and leaves
// the caller's current device as it was. Wherever a Device pointer is null, it means the host.
#pragma once

#include "backend/interface/allocation.hpp"
#include "backend/interface/nccl.hpp"
#include "backend/interface/pool.hpp"
#include "backend/interface/product.hpp"
#include "backend/interface/target_table.hpp"

#include <sheaf/info.h>
#include <sheaf/queue.h>

#include <array>
#include <optional>

namespace sheaf {

class Backend;

// Code above the backends asks these, and never which backend it has.
struct Capabilities {
    KindSet arithmetic_kinds = 0; // on the others the processor does the arithmetic
    // Its pointers are real ones, which a GPU-aware MPI could take. If not, each side of a transfer
    // must lie in one allocation, and its streams take no memory of their backend's other devices.
    bool flat_addresses = false;
    bool waits_on_flags = false; // its streams can signal, and wait for flags
    int64_t max_copy_pitch = 0;  // of Stream::copy_rows
    size_t idle_pool_bytes = 0;  // that are worth keeping, given what an allocation costs
    int64_t largest_allocation = INT64_MAX;
    bool transforms = true;     // if not, the processor does them
    bool atomics = true;        // its kernels may use them for arithmetic in any order
    bool reaches_pinned = true; // if not, only its copies do
    const char *how_to_grant_access = "grant that with cuMemSetAccess";
};

// Transfers prepared to run together, in any order but that of a target table. It may be destroyed
// while runs are queued.
class Batch : public Interface {
public:
    virtual void run(Stream &stream, Displacements displacements) = 0;
    // False once its device was reset.
    [[nodiscard]] virtual bool usable() const = 0;

    // Set by an owner that keeps it until its runs are over. That saves an event in each run.
    bool outlives_runs = false;
};

// The device can reach every byte of the transfers that it is given, and none is empty.
class Mover : public Interface {
public:
    virtual void run(const Transfer &transfer, Stream &stream) const = 0;
    [[nodiscard]] virtual std::unique_ptr<Batch> prepare(Transfers transfers,
                                                         const TargetTable &table) const = 0;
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
    // The time that `run` would take for doubles, with so much memory, or 0 if the backend has no
    // model.
    [[nodiscard]] virtual double predicted_us(const Product & /*product*/, Stream & /*stream*/,
                                              int64_t /*bytes*/) const {
        return 0;
    }
    // Within Device::prepare_for_waits.
    virtual void load_kernels() const {}
};

// What another process of this node needs to open a block of memory.
using IpcHandle = std::array<std::byte, 64>;

class Ipc : public Interface {
public:
    // Of the allocation of a buffer for Pool::Use::shared.
    [[nodiscard]] virtual IpcHandle handle_of(const PoolBuffer &buffer) const = 0;
    // Another process's allocation, of exactly this size, for this device to write.
    [[nodiscard]] virtual std::unique_ptr<PoolBuffer> open(const IpcHandle &handle,
                                                           size_t bytes) const = 0;
};

enum class StreamOrder : uint8_t { with_default_stream, independent };

class Device : public Interface {
public:
    Device(Backend &backend, int ordinal, const Capabilities &can)
        : capabilities(can), backend_(backend), ordinal_(ordinal) {}

    Capabilities capabilities;

    [[nodiscard]] Backend &backend() const { return backend_; }
    [[nodiscard]] int ordinal() const { return ordinal_; } // within its backend
    [[nodiscard]] int number() const;                      // in the public API
    virtual void describe(sheaf_device_info &info) const = 0;

    // Whether its kernels may touch device memory of another GPU of its backend, as the program has
    // set things up. It grants nothing, since the program could see that.
    [[nodiscard]] virtual bool reaches_peer(const Allocation &memory, Access access) = 0;

    [[nodiscard]] Pool &pool() { return pool_; }
    [[nodiscard]] virtual const Mover &mover() const = 0;
    // Null if the device, or this library, lacks the service.
    [[nodiscard]] virtual const Multiplier *gemm() const = 0;
    [[nodiscard]] virtual const Ipc *ipc() const = 0;
    [[nodiscard]] virtual const Nccl *nccl() const = 0;
    [[nodiscard]] const Ipc &required_ipc() const {
        if (ipc() == nullptr)
            fail(SHEAF_ERR_UNSUPPORTED, "GPU ", number(),
                 " cannot share memory with another process");
        return *ipc();
    }

    // Lets its streams reach host memory that is never unmapped, and gives their address for it.
    [[nodiscard]] virtual std::byte *map_flags(std::span<std::byte> /*memory*/) {
        fail(SHEAF_ERR_UNSUPPORTED, "GPU ", number(), " cannot share flags with another process");
    }
    // Does beforehand whatever the library does on first use, and would block behind a stream that
    // waits for a flag: loading kernels, and making room for streams.
    virtual void prepare_for_waits() {}

    // Between any kinds of memory. It blocks, but waits for no other work.
    virtual void copy_now(void *dst, const void *src, size_t bytes) = 0;

    [[nodiscard]] virtual std::unique_ptr<Stream> create_stream(StreamOrder order) = 0;
    [[nodiscard]] virtual std::unique_ptr<Stream> default_stream() = 0;

    // These two do change the calling thread's current device: for good, or while the result lives.
    virtual void select() = 0;
    [[nodiscard]] virtual std::unique_ptr<Interface> visit() = 0;

    // Names the context in which the device would allocate now. A reset changes it.
    [[nodiscard]] virtual uint64_t context() = 0;
    [[nodiscard]] virtual void *allocate(size_t bytes, sheaf_memory kind) = 0;
    // Given the memory's context, it does nothing if that is gone.
    virtual void free(void *memory, sheaf_memory kind, std::optional<uint64_t> context) = 0;

private:
    Backend &backend_;
    int ordinal_;
    Pool pool_{*this};
};

inline int device_number(const Device *device) {
    return device != nullptr ? device->number() : SHEAF_DEVICE_HOST;
}

} // namespace sheaf
