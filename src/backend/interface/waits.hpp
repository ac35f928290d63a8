// Which streams may be waiting for another process. Freeing memory waits for all streams, and could
// then never return, so the library frees nothing meanwhile.
#pragma once

#include "backend/interface/stream.hpp"

#include <mutex>

namespace sheaf {

// The waits that one owner has queued, in an order of its own. All methods are thread-safe.
class StreamWaits {
public:
    StreamWaits();
    StreamWaits(const StreamWaits &) = delete;
    StreamWaits &operator=(const StreamWaits &) = delete;
    ~StreamWaits();

    // All waits so far are over by this event.
    void end_by(std::shared_ptr<Event> event);

    // The stream is capturing a wait, which may run for as long as the graph exists.
    void captured_by(Stream &stream);

    // It expires with the last such graph. Neither call asks the device.
    [[nodiscard]] std::weak_ptr<void> graphs() const;
    [[nodiscard]] bool in_graph() const { return !graphs().expired(); }

    // Of any owner.
    static bool any_pending() noexcept;

private:
    mutable std::mutex mutex_;
    std::shared_ptr<Event> last_;
    std::weak_ptr<void> graphs_;
};

} // namespace sheaf
