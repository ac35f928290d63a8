// A queue, and where the work of one call goes.
#pragma once

#include "backend/accelerator.hpp"

#include <mutex>
#include <vector>

namespace sheaf {

class Queue {
public:
    // Without a stream it is for host memory only.
    explicit Queue(std::unique_ptr<Stream> stream) : stream_(std::move(stream)) {}

    [[nodiscard]] Stream *stream() const { return stream_.get(); }
    [[nodiscard]] int device() const { return stream_ ? stream_->device() : SHEAF_DEVICE_HOST; }

    void defer(const IndexReport &report);
    void wait();

private:
    std::unique_ptr<Stream> stream_;
    std::mutex mutex_;
    IndexReport deferred_{};
};

// The streams of one call. With a null queue those are default streams, and the call ends by
// waiting for them.
class Lane {
public:
    explicit Lane(Queue *queue) : queue_(queue) {}

    [[nodiscard]] Queue *queue() const { return queue_; }

    // The queue's stream, if it is on `device`.
    Stream &stream(int device);

    void refuse_capture(const char *what) const;
    void report(const IndexReport &report);
    // Waits as finish() does, but returns the bad indices instead of refusing them.
    IndexReport settle();
    void finish();

private:
    Queue *queue_;
    std::vector<std::unique_ptr<Stream>> default_streams_;
    IndexReport report_{};
};

// Refuses a build without one.
const Accelerator &gpu();

} // namespace sheaf
