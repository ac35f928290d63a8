#include "api/boundary.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

namespace sheaf::api {
namespace {

// Not a string, so that a failed allocation can be reported.
thread_local std::array<char, 512> last_error;

int usable_count(Backend *backend) {
    if (backend == nullptr)
        fail(SHEAF_ERR_UNSUPPORTED, counted_backend() == nullptr
                                        ? why_no_backend()
                                        : "this library was built without CUDA");
    const char *why_none = "";
    const int count = backend->device_count(why_none);
    if (count == 0)
        fail(SHEAF_ERR_DEVICE, why_none);
    return count;
}

} // namespace

sheaf_status report_failure(const char *function) noexcept {
    const auto [status, cause] = failure_in_flight();
    (void)std::snprintf(last_error.data(), last_error.size(), "%s: %s", function, cause);
    return status;
}

Device &existing_gpu(int number) {
    const auto all = backends();
    const int ordinal = number % Backend::max_devices;
    int position = number / Backend::max_devices;
    const bool known = number >= 0 && position < std::ssize(all);
    Backend *backend = known ? all[static_cast<size_t>(position)] : nullptr;
    if (known && backend->imported(ordinal))
        return backend->device(ordinal);
    if (!known || !backend->counted())
        std::tie(position, backend) = std::pair(0, counted_backend());
    const int first = position * Backend::max_devices, end = first + usable_count(backend);
    if (number < first || number >= end)
        fail(SHEAF_ERR_ARGUMENT, "device is ", number, ", and the GPUs here are ", first, " to ",
             end - 1);
    return backend->device(ordinal);
}

Backend *backend_named(std::string_view name) {
    const auto all = backends();
    const auto found = std::ranges::find(all, name, &Backend::name);
    return found != all.end() ? *found : nullptr;
}

Backend &cuda_backend() {
    Backend *const backend = backend_named("cuda");
    usable_count(backend);
    return *backend;
}

const char *why_no_backend() {
    return backend_named("opencl") != nullptr
               ? "this library was built without CUDA, and SHEAF_BACKEND is not opencl"
               : "this library was built without CUDA";
}

} // namespace sheaf::api

const char *sheaf_last_error() {
    return sheaf::api::last_error.data();
}

const char *sheaf_status_name(sheaf_status status) {
    static constexpr std::array names{
        "SHEAF_SUCCESS",       "SHEAF_ERR_ARGUMENT",    "SHEAF_ERR_OVERFLOW", "SHEAF_ERR_LIMIT",
        "SHEAF_ERR_NO_MEMORY", "SHEAF_ERR_UNSUPPORTED", "SHEAF_ERR_DEVICE",   "SHEAF_ERR_MPI",
        "SHEAF_ERR_TRUNCATED", "SHEAF_ERR_FORMAT",      "SHEAF_ERR_INTERNAL", "SHEAF_ERR_TIMEOUT"};
    unsigned number = 0;
    std::memcpy(&number, &status, sizeof number);
    return number < names.size() ? names[number] : "not a sheaf_status";
}
