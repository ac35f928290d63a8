// The queues and buffers of OpenCL.
#include "api/handles.hpp"

using namespace sheaf;
using namespace sheaf::api;

namespace {

Backend &opencl_backend() {
    Backend *const backend = backend_named("opencl");
    if (backend == nullptr)
        fail(SHEAF_ERR_UNSUPPORTED, "this library was built without OpenCL");
    return *backend;
}

void *given_handle(void *handle, const char *name) {
    return &required(static_cast<std::byte *>(handle), name);
}

} // namespace

sheaf_status sheaf_queue_from_opencl_queue(void *command_queue, sheaf_queue *out) {
    return guarded(__func__, [&] {
        sheaf_queue &result = required(out, "out");
        result = new sheaf_queue_s(
            opencl_backend().import_stream(given_handle(command_queue, "command_queue")));
    });
}

sheaf_status sheaf_queue_opencl_queue(sheaf_queue queue, void **command_queue) {
    return guarded(__func__, [&] {
        const Device *const device = required(queue, "queue").device();
        if (device == nullptr || device->backend().name() != "opencl")
            fail(SHEAF_ERR_ARGUMENT, "queue is not on an OpenCL device");
        required(command_queue, "command_queue") = queue->stream()->native();
    });
}

sheaf_status sheaf_memory_from_opencl_buffer(void *buffer, void **pointer) {
    return guarded(__func__, [&] {
        void *&result = required(pointer, "pointer");
        result = opencl_backend().import_memory(given_handle(buffer, "buffer"));
    });
}

sheaf_status sheaf_memory_opencl_buffer(const void *pointer, void **buffer, int64_t *offset) {
    return guarded(__func__, [&] {
        const auto address = reinterpret_cast<uintptr_t>(pointer);
        const Backend *const backend = backend_named("opencl");
        void *const found =
            backend != nullptr && backend->active() ? backend->native_memory(address) : nullptr;
        std::tie(required(buffer, "buffer"), required(offset, "offset")) = std::pair(
            found,
            found != nullptr ? static_cast<int64_t>(address - backend->locate(address).begin) : 0);
    });
}

sheaf_status sheaf_opencl_platforms(const char **text) {
    return guarded(__func__, [&] {
        const char *&result = required(text, "text");
        result = opencl_backend().describe_drivers();
    });
}
