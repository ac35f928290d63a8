// Queues and events.
#include "api/handles.hpp"

using namespace sheaf;
using namespace sheaf::api;

namespace {

std::atomic<bool> &option_of(sheaf_queue queue, const sheaf_queue_option &option) {
    const bool of_peers =
        enumerator(option, SHEAF_QUEUE_ASYNC_PEER, "option") == SHEAF_QUEUE_ASYNC_PEER;
    Queue &given = required(queue, "queue");
    return of_peers ? given.async_peer : given.orders_pageable;
}

} // namespace

sheaf_status sheaf_queue_from_cuda_stream(void *stream, sheaf_queue *out) {
    return guarded(__func__, [&] {
        sheaf_queue &result = required(out, "out");
        result = new sheaf_queue_s(cuda_backend().import_stream(stream));
    });
}

namespace {

sheaf_queue new_queue(int device, sheaf_stream_kind kind) {
    if (device < SHEAF_DEVICE_HOST)
        fail(SHEAF_ERR_ARGUMENT, "device is ", device,
             ", and must be a GPU's number or SHEAF_DEVICE_HOST");
    if (device == SHEAF_DEVICE_HOST)
        return new sheaf_queue_s(nullptr);
    Device &gpu = existing_gpu(device);
    return new sheaf_queue_s(kind == SHEAF_STREAM_DEFAULT
                                 ? gpu.default_stream()
                                 : gpu.create_stream(kind == SHEAF_STREAM_BLOCKING
                                                         ? StreamOrder::with_default_stream
                                                         : StreamOrder::independent));
}

} // namespace

sheaf_status sheaf_queue_create(int device, sheaf_queue *out) {
    return guarded(__func__, [&] {
        sheaf_queue &result = required(out, "out");
        result = new_queue(device, SHEAF_STREAM_BLOCKING);
    });
}

sheaf_status sheaf_queue_create_with(int device, sheaf_stream_kind kind, sheaf_queue *out) {
    return guarded(__func__, [&] {
        sheaf_queue &result = required(out, "out");
        result = new_queue(device, enumerator(kind, SHEAF_STREAM_DEFAULT, "kind"));
    });
}

sheaf_status sheaf_queue_device(sheaf_queue queue, int *device) {
    return guarded(__func__, [&] {
        required(device, "device") = device_number(required(queue, "queue").device());
    });
}

sheaf_status sheaf_queue_set_option(sheaf_queue queue, sheaf_queue_option option, int value) {
    return guarded(__func__, [&] { option_of(queue, option) = flag(value, "value"); });
}

sheaf_status sheaf_queue_get_option(sheaf_queue queue, sheaf_queue_option option, int *value) {
    return guarded(__func__, [&] { required(value, "value") = option_of(queue, option) ? 1 : 0; });
}

sheaf_status sheaf_queue_cuda_stream(sheaf_queue queue, void **stream) {
    return guarded(__func__, [&] {
        if (required(queue, "queue").stream() == nullptr)
            fail(SHEAF_ERR_ARGUMENT, "queue is for host memory only, and has no stream");
        if (queue->device()->backend().name() != "cuda")
            fail(SHEAF_ERR_ARGUMENT, "queue is not on a CUDA device");
        required(stream, "stream") = queue->stream()->native();
    });
}

sheaf_status sheaf_queue_wait(sheaf_queue queue) {
    return guarded(__func__, [&] { required(queue, "queue").wait(); });
}

sheaf_status sheaf_queue_test(sheaf_queue queue, int *done) {
    return guarded(__func__, [&] {
        Stream *stream = required(queue, "queue").stream();
        required(done, "done") = stream == nullptr || stream->idle() ? 1 : 0;
    });
}

sheaf_status sheaf_queue_free(sheaf_queue *queue) {
    return guarded(__func__, [&] { destroy(queue, "queue"); });
}

sheaf_status sheaf_event_record(sheaf_queue queue, sheaf_event *out) {
    return guarded(__func__, [&] {
        sheaf_event &result = required(out, "out");
        Stream *stream = required(queue, "queue").stream();
        result = new sheaf_event_s{stream != nullptr ? stream->record() : nullptr};
    });
}

sheaf_status sheaf_event_wait(sheaf_event event) {
    return guarded(__func__, [&] {
        if (required(event, "event").event)
            event->event->wait();
    });
}

sheaf_status sheaf_event_test(sheaf_event event, int *done) {
    return guarded(__func__, [&] {
        Event *mark = required(event, "event").event.get();
        required(done, "done") = mark == nullptr || mark->done() ? 1 : 0;
    });
}

sheaf_status sheaf_event_free(sheaf_event *event) {
    return guarded(__func__, [&] { destroy(event, "event"); });
}

sheaf_status sheaf_queue_wait_event(sheaf_queue queue, sheaf_event event) {
    return guarded(__func__, [&] {
        Stream *stream = required(queue, "queue").stream();
        if (Event *mark = required(event, "event").event.get())
            stream != nullptr ? stream->wait_event(*mark) : mark->wait();
    });
}
