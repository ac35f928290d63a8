// A queue, and where the work of one call goes.
#pragma once

#include "backend/interface/backend.hpp"

#include <atomic>
#include <mutex>
#include <vector>

namespace sheaf {

// An error of queued work, which the host learns of on another thread.
class DeferredFailure {
public:
    // Only the first counts.
    void set(const Failure &failure);
    [[nodiscard]] std::optional<Failure> get() const;

private:
    mutable std::mutex mutex_;
    std::optional<Failure> failure_;
};

// The end of a queue's work, for someone who may outlive the queue.
class QueueTail {
public:
    explicit QueueTail(Stream &stream) : stream_(&stream) {}

    // After all that the queue holds now, or held when it was freed. Null during a capture.
    std::shared_ptr<Event> event();
    void close() noexcept;

private:
    std::mutex mutex_;
    Stream *stream_;
    std::shared_ptr<Event> last_;
};

class Queue {
public:
    // Without a stream it is for host memory only.
    explicit Queue(std::unique_ptr<Stream> stream) : stream_(std::move(stream)) {}
    Queue(const Queue &) = delete;
    Queue &operator=(const Queue &) = delete;
    ~Queue();

    // One that only names a device, for planning. No work is ordered on it.
    static std::unique_ptr<Queue> naming(Device *device);

    [[nodiscard]] Stream *stream() const { return stream_.get(); }
    [[nodiscard]] Device *device() const { return stream_ ? &stream_->device() : nullptr; }

    // The stream, unless the queue only names its device. Asking the default stream whether it is
    // being captured fails while any stream that it orders is.
    [[nodiscard]] Stream *capturable() const { return only_names_ ? nullptr : stream(); }
    [[nodiscard]] bool capturing() const { return capturable() != nullptr && stream_->capturing(); }

    void defer(const IndexReport &report);
    IndexReport take_deferred();
    // The first wait after it is set reports it.
    void watch(const std::shared_ptr<const DeferredFailure> &failure);
    void wait();

    // While anyone holds it, the stream must outlive the queue.
    std::shared_ptr<QueueTail> tail();

    std::atomic<bool> orders_pageable = false; // SHEAF_QUEUE_ORDER_PAGEABLE
    std::atomic<bool> async_peer = false;      // SHEAF_QUEUE_ASYNC_PEER

private:
    std::unique_ptr<Stream> stream_;
    bool only_names_ = false;
    std::mutex mutex_;
    IndexReport deferred_{};
    std::vector<std::shared_ptr<const DeferredFailure>> watched_;
    std::weak_ptr<QueueTail> tail_;
};

// The streams of one call. With a null queue those are default streams, and the call ends by
// waiting for them.
class CallStreams {
public:
    explicit CallStreams(Queue *queue)
        : CallStreams(queue, queue != nullptr && queue->orders_pageable) {}

    // For calls that promise the queue's order for every kind of memory.
    static CallStreams ordering_pageable(Queue *queue) { return {queue, true}; }

    [[nodiscard]] Queue *queue() const { return queue_; }

    // The queue's stream, if it is on `device`.
    Stream &stream(Device &device);

    // Whether work on pageable memory alone follows the queue's stream.
    [[nodiscard]] bool orders_pageable() const { return orders_pageable_; }
    // Waits for the queue's stream if so.
    void before_pageable();

    // Without a queue, work on pinned or managed memory of this backend, if one is given, also
    // follows the default stream of the thread's current GPU, as cudaMemcpy does.
    void before_shared_memory(const Backend *backend, const Device *runs_on);

    // Whether a launch that touches a peer's memory waits for the peer's default stream, and
    // blocks.
    [[nodiscard]] bool blocks_for_peers() const { return queue_ == nullptr || !queue_->async_peer; }

    void refuse_capture(const char *what) const;
    void report(const IndexReport &report);
    // Waits as finish() does, but returns the bad indices instead of refusing them.
    IndexReport settle();
    void finish();

private:
    CallStreams(Queue *queue, bool ordered)
        : queue_(queue),
          orders_pageable_(ordered && queue != nullptr && queue->stream() != nullptr) {}

    Queue *queue_;
    bool orders_pageable_;
    bool idle_ = false; // the queue's stream was waited for, and has been given nothing since
    std::vector<std::unique_ptr<Stream>> default_streams_;
    IndexReport report_{};
};

} // namespace sheaf
