// A device's streams and events.
#pragma once

#include "backend/interface/flags.hpp"
#include "backend/interface/transfer.hpp"
#include "support/error.hpp"
#include "support/interface.hpp"

#include <atomic>
#include <memory>
#include <span>
#include <thread>

namespace sheaf {

class Device;

class Event : public Interface {
public:
    virtual void wait() = 0;
    virtual bool done() = 0;
};

// Memory of the library's own, which goes back where it came from when this is destroyed.
class PoolBuffer : public Interface {
public:
    [[nodiscard]] virtual std::span<std::byte> bytes() const = 0;

    // Lets queued work go on using the memory until `last_use`, though the buffer is destroyed.
    virtual void keep_until(std::unique_ptr<Event> last_use) { last_use->wait(); }

    // For memory that processes share: it is never freed, and the peer's mapping is never closed.
    virtual void keep_for_good() {}

    // The allocation that it is part of, which is what an IPC handle names.
    [[nodiscard]] virtual std::span<std::byte> allocation() const { return bytes(); }
};

// Rows of equal length, each a pitch after the one before.
struct RowCopy {
    std::byte *dst;
    size_t dst_pitch;
    const std::byte *src;
    size_t src_pitch;
    size_t row_bytes, rows;
};

class Stream : public Interface {
public:
    // If two are equal, so is the stream. One handle of CUDA means another stream on each thread.
    using Identity = std::pair<uint64_t, std::thread::id>;
    [[nodiscard]] Identity identity() const { return {serial_, std::this_thread::get_id()}; }

    [[nodiscard]] virtual Device &device() const = 0;
    [[nodiscard]] virtual void *native() const = 0;
    virtual bool capturing() = 0;
    virtual void wait() = 0;
    virtual bool idle() = 0;
    // Waits, then returns and clears what kernels have reported.
    virtual IndexReport drain() = 0;
    virtual std::unique_ptr<Event> record() = 0;
    // It blocks if the event is another backend's.
    virtual void wait_event(Event &event) = 0;
    // By a copy engine, which works beside the kernels.
    virtual void copy(void *dst, const void *src, size_t bytes) = 0;
    virtual void copy_rows(const RowCopy & /*rows*/) { lacks("copy rows"); }
    // Device memory for the work that this stream is given while the buffer lasts.
    [[nodiscard]] virtual std::unique_ptr<PoolBuffer> borrow(size_t bytes) = 0;

    // For a device that waits on flags. They have the addresses that Device::map_flags gave.
    virtual void signal(std::span<const Signal> /*signals*/, Cancellation /*cancellation*/) {
        lacks("raise flags");
    }
    virtual void write_flag(uint32_t * /*flag*/, uint32_t /*value*/) { lacks("raise flags"); }
    // Only after Device::prepare_for_waits.
    virtual void wait_for_flags(std::span<const FlagWait> /*waits*/) { lacks("wait for flags"); }

    // During a capture: holds the object until the graph and all its launches are gone.
    // NOLINTNEXTLINE(performance-unnecessary-value-param): the overrides keep it
    virtual void keep_with_graph(std::shared_ptr<void> /*object*/) { lacks("be captured"); }

private:
    [[noreturn]] static void lacks(const char *service) {
        fail(SHEAF_ERR_UNSUPPORTED, "this GPU's queues cannot ", service);
    }

    static inline std::atomic<uint64_t> serials_ = 0;
    uint64_t serial_ = ++serials_;
};

} // namespace sheaf
