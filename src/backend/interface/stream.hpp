// A device's streams and events.
#pragma once

#include "backend/interface/transfer.hpp"
#include "support/interface.hpp"

#include <memory>
#include <span>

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
    virtual void copy_rows(const RowCopy &rows) = 0;
    // Device memory for the work that this stream is given while the buffer lasts.
    [[nodiscard]] virtual std::unique_ptr<PoolBuffer> borrow(size_t bytes) = 0;
};

} // namespace sheaf
