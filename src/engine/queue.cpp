#include "engine/queue.hpp"

#include "support/error.hpp"

#include <algorithm>
#include <utility>

namespace sheaf {
namespace {

void raise(const IndexReport &report) {
    if (const ListCount &message = report.message; report.has_bad_message != 0)
        fail(SHEAF_ERR_ARGUMENT, "the message ", message.of == ListCount::Of::send ? "to" : "from",
             " peer ", message.peer, " with tag ", message.tag, " has a count of ",
             report.message_count, ", and a capacity of ", message.capacity,
             ", so it carried nothing");
    if (report.has_bad_count != 0)
        fail(SHEAF_ERR_ARGUMENT, "the count of an index list was ", report.bad_count,
             ", outside its capacity, so that move did nothing");
    if (report.has_bad_index != 0)
        fail(SHEAF_ERR_ARGUMENT, "an index list held ", report.bad_index,
             ", outside its bound, and that index moved nothing");
}

// The first, except that an overflowing message comes before all else.
void keep_worse(IndexReport &kept, const IndexReport &report) {
    if (!kept.any() || report.has_bad_message > kept.has_bad_message)
        kept = report;
}

} // namespace

void DeferredFailure::set(const Failure &failure) {
    const std::scoped_lock lock(mutex_);
    if (!failure_)
        failure_.emplace(failure);
}

std::optional<Failure> DeferredFailure::get() const {
    const std::scoped_lock lock(mutex_);
    return failure_;
}

std::shared_ptr<Event> QueueTail::event() {
    const std::scoped_lock lock(mutex_);
    return stream_ == nullptr ? last_ : stream_->capturing() ? nullptr : stream_->record();
}

void QueueTail::close() noexcept {
    std::shared_ptr<Event> last;
    try {
        last = event();
    } catch (...) { // NOLINT(bugprone-empty-catch): the device was reset, or has failed
    }
    const std::scoped_lock lock(mutex_);
    last_ = std::move(last);
    stream_ = nullptr;
}

Queue::~Queue() {
    if (const auto held = tail_.lock())
        held->close();
}

std::shared_ptr<QueueTail> Queue::tail() {
    const std::scoped_lock lock(mutex_);
    auto held = tail_.lock();
    if (!held)
        tail_ = held = std::make_shared<QueueTail>(*stream_);
    return held;
}

std::unique_ptr<Queue> Queue::naming(Device *device) {
    auto queue = std::make_unique<Queue>(device != nullptr ? device->default_stream() : nullptr);
    queue->only_names_ = true;
    return queue;
}

void Queue::defer(const IndexReport &report) {
    const std::scoped_lock lock(mutex_);
    keep_worse(deferred_, report);
}

IndexReport Queue::take_deferred() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(deferred_, {});
}

void Queue::watch(const std::shared_ptr<const DeferredFailure> &failure) {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::find(watched_, failure) != watched_.end())
        return;
    std::erase_if(watched_, [](const auto &old) { return old.use_count() == 1 && !old->get(); });
    watched_.push_back(failure);
}

void Queue::wait() {
    if (stream_)
        defer(stream_->drain());
    const IndexReport report = take_deferred();
    const std::scoped_lock lock(mutex_);
    for (auto next = watched_.begin(); next != watched_.end(); ++next)
        if (const std::optional<Failure> failure = (*next)->get()) {
            watched_.erase(next);
            fail(failure->status(), failure->what());
        }
    raise(report);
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
    else
        keep_worse(report_, report);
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
