#include "backend/opencl/runtime/stream.hpp"

#include <chrono>
#include <cstring>

namespace sheaf::opencl {
namespace {

class Marker final : public Event {
public:
    Marker(Owned<cl_event> event, uint64_t of_context)
        : context(of_context), event_(std::move(event)) {}

    [[nodiscard]] cl_event handle() const { return event_.get(); }

    void wait() override {
        cl_event event = handle();
        check(cl().clWaitForEvents(1, &event), "clWaitForEvents");
    }

    bool done() override {
        const auto status = ask<cl_int>(cl().clGetEventInfo, "clGetEventInfo", handle(),
                                        cl_event_info{CL_EVENT_COMMAND_EXECUTION_STATUS});
        if (status < CL_COMPLETE)
            refuse(status, "a queued command");
        return status == CL_COMPLETE;
    }

    const uint64_t context;

private:
    Owned<cl_event> event_;
};

// The pool lends the block again once the stream has passed this point.
class Borrowed final : public PoolBuffer {
public:
    Borrowed(Stream &stream, size_t bytes)
        : stream_(stream), block_(stream.device().pool().acquire(Pool::Use::device, bytes)) {}

    ~Borrowed() override {
        try {
            block_->keep_until(stream_.record());
        } catch (...) { // NOLINT(bugprone-empty-catch): the queue has failed, and runs no more
        }
    }

    [[nodiscard]] std::span<std::byte> bytes() const override { return block_->bytes(); }

private:
    Stream &stream_;
    std::unique_ptr<PoolBuffer> block_;
};

} // namespace

CommandQueue::CommandQueue(std::shared_ptr<Context> context, cl_command_queue queue,
                           StreamOrder order)
    : context_(std::move(context)),
      out_of_order_(
          (ask<cl_command_queue_properties>(cl().clGetCommandQueueInfo, "clGetCommandQueueInfo",
                                            queue, cl_command_queue_info{CL_QUEUE_PROPERTIES}) &
           CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0),
      leads_(order == StreamOrder::with_default_stream) {
    check(cl().clRetainCommandQueue(queue), "clRetainCommandQueue");
    queue_.reset(queue);
    if (leads_)
        context_->add_leader(queue);
}

CommandQueue::~CommandQueue() {
    try {
        if (leads_)
            context_->remove_leader(queue_.get());
        if (report_ && !may_have_reported_)
            context_->give_back_report(std::move(report_));
    } catch (...) { // NOLINT(bugprone-empty-catch): there is no one to tell
    }
}

cl_command_queue CommandQueue::ready() {
    if (queue_.get() == context_->default_queue())
        context_->follow_leaders();
    return queue_.get();
}

// Without a flush a driver may hold the command back for good, while the caller waits for a peer.
template <class Enqueue>
void CommandQueue::in_order(const char *call, const Enqueue &enqueue) {
    const auto barrier = [&] {
        if (out_of_order_)
            check(cl().clEnqueueBarrierWithWaitList(queue_.get(), 0, nullptr, nullptr),
                  "clEnqueueBarrierWithWaitList");
    };
    barrier();
    check(enqueue(ready()), call);
    barrier();
    check(cl().clFlush(queue_.get()), "clFlush");
}

void CommandQueue::launch(const KernelCall &call, int64_t work_groups, size_t work_group_size) {
    const size_t work_items = static_cast<size_t>(work_groups) * work_group_size;
    in_order("clEnqueueNDRangeKernel", [&](cl_command_queue queue) {
        return cl().clEnqueueNDRangeKernel(queue, call.kernel(), 1, nullptr, &work_items,
                                           &work_group_size, 0, nullptr, nullptr);
    });
}

cl_mem CommandQueue::report() {
    const std::scoped_lock lock(mutex_);
    if (!report_)
        report_ = context_->take_report();
    return report_.get();
}

void CommandQueue::wait() {
    check(cl().clFinish(ready()), "clFinish");
}

// OpenCL has no such query. Even on an idle queue a new marker takes a moment to complete.
bool CommandQueue::idle() {
    const std::scoped_lock lock(mutex_);
    if (last_test_ && !last_test_->done())
        return false;
    last_test_ = record();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(10);
    while (!last_test_->done()) {
        if (std::chrono::steady_clock::now() > deadline)
            return false;
        std::this_thread::yield();
    }
    return true;
}

IndexReport CommandQueue::drain() {
    IndexReport found{};
    if (!may_have_reported_.exchange(false)) {
        wait();
        return found;
    }
    cl_mem buffer = report();
    try {
        in_order("clEnqueueReadBuffer", [&](cl_command_queue queue) {
            return cl().clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof found, &found, 0,
                                            nullptr, nullptr);
        });
        if (const IndexReport none{}; found.any())
            in_order("clEnqueueWriteBuffer", [&](cl_command_queue queue) {
                return cl().clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof none, &none, 0,
                                                 nullptr, nullptr);
            });
        wait();
    } catch (...) {
        reported();
        throw;
    }
    return found;
}

std::unique_ptr<Event> CommandQueue::record() {
    return std::make_unique<Marker>(mark(ready()), context_->id);
}

// A queue can wait only for the events of its own context.
void CommandQueue::wait_event(Event &event) {
    const auto *const marker = dynamic_cast<Marker *>(&event);
    if (marker == nullptr || marker->context != context_->id)
        return event.wait();
    wait_in(queue_.get(), marker->handle());
}

// A copy blocks unless its host side is pinned.
void CommandQueue::copy(void *dst, const void *src, size_t bytes) {
    const auto to_at = reinterpret_cast<uintptr_t>(dst), from_at = reinterpret_cast<uintptr_t>(src);
    const std::shared_ptr<Buffer> to = buffer_at(to_at), from = buffer_at(from_at);
    const auto on_device = [](const std::shared_ptr<Buffer> &buffer) {
        return buffer && buffer->where().kind == SHEAF_MEMORY_DEVICE;
    };
    if (on_device(to) && on_device(from))
        return in_order("clEnqueueCopyBuffer", [&](cl_command_queue queue) {
            return cl().clEnqueueCopyBuffer(queue, from->handle(), to->handle(),
                                            from_at - from->where().begin,
                                            to_at - to->where().begin, bytes, 0, nullptr, nullptr);
        });
    if (!on_device(to) && !on_device(from)) {
        wait();
        std::memcpy(dst, src, bytes);
        return;
    }
    const bool up = on_device(to);
    const Buffer &buffer = up ? *to : *from;
    if (!buffer.host_may_copy()) {
        const std::unique_ptr<PoolBuffer> between = borrow(bytes);
        copy(between->bytes().data(), src, bytes);
        return copy(dst, between->bytes().data(), bytes);
    }
    Buffer *const pinned = (up ? from : to).get();
    const cl_bool blocks = pinned == nullptr ? CL_TRUE : CL_FALSE;
    const size_t offset = (up ? to_at : from_at) - buffer.where().begin;
    cl_event event = nullptr;
    Owned<cl_event> copied;
    in_order(up ? "clEnqueueWriteBuffer" : "clEnqueueReadBuffer", [&](cl_command_queue queue) {
        const cl_int error = up ? cl().clEnqueueWriteBuffer(queue, buffer.handle(), blocks, offset,
                                                            bytes, src, 0, nullptr, &event)
                                : cl().clEnqueueReadBuffer(queue, buffer.handle(), blocks, offset,
                                                           bytes, dst, 0, nullptr, &event);
        copied.reset(event);
        return error;
    });
    if (pinned != nullptr)
        pinned->keep_until(std::move(copied));
}

std::unique_ptr<PoolBuffer> CommandQueue::borrow(size_t bytes) {
    return std::make_unique<Borrowed>(*this, bytes);
}

} // namespace sheaf::opencl
