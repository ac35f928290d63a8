#include "engine/queue.hpp"

#include "support/error.hpp"

#include <utility>

namespace sheaf {
namespace {

void raise(const IndexReport &report) {
    if (report.has_bad_count != 0)
        fail(SHEAF_ERR_ARGUMENT, "the count of an index list was ", report.bad_count,
             ", outside its capacity, so that move did nothing");
    if (report.has_bad_index != 0)
        fail(SHEAF_ERR_ARGUMENT, "an index list held ", report.bad_index,
             ", outside its bound, and that index moved nothing");
}

} // namespace

std::unique_ptr<Queue> Queue::naming(Device *device) {
    auto queue = std::make_unique<Queue>(device != nullptr ? device->default_stream() : nullptr);
    queue->only_names_ = true;
    return queue;
}

void Queue::defer(const IndexReport &report) {
    const std::scoped_lock lock(mutex_);
    if (!deferred_.any())
        deferred_ = report;
}

void Queue::wait() {
    if (stream_)
        defer(stream_->drain());
    const std::scoped_lock lock(mutex_);
    raise(std::exchange(deferred_, {}));
}

Stream &CallStreams::stream(Device &device) {
    idle_ = false;
    if (queue_ != nullptr && queue_->device() == &device)
        return *queue_->stream();
    for (const auto &stream : default_streams_)
        if (&stream->device() == &device)
            return *stream;
    return *default_streams_.emplace_back(device.default_stream());
}

void CallStreams::before_pageable() {
    if (orders_pageable_ && !idle_)
        queue_->stream()->wait();
    idle_ = true;
}

void CallStreams::before_shared_memory(const Backend *backend, const Device *runs_on) {
    if (queue_ == nullptr && backend != nullptr)
        if (Device *current = backend->current_device(); current != nullptr && current != runs_on)
            stream(*current).wait();
}

void CallStreams::refuse_capture(const char *what) const {
    if (queue_ != nullptr && queue_->capturing())
        fail(SHEAF_ERR_UNSUPPORTED, what, " blocks, which graph capture forbids");
}

void CallStreams::report(const IndexReport &report) {
    if (queue_ != nullptr)
        queue_->defer(report);
    else if (!report_.any())
        report_ = report;
}

IndexReport CallStreams::settle() {
    for (const auto &stream : default_streams_)
        report(stream->drain());
    return report_;
}

void CallStreams::finish() {
    raise(settle());
}

} // namespace sheaf
