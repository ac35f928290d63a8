#include "api/boundary.hpp"

#include "engine/queue.hpp"

#include <array>
#include <cstdio>

namespace sheaf::api {
namespace {

// Not a string, so that a failed allocation can be reported.
thread_local std::array<char, 512> last_error;

} // namespace

sheaf_status report_failure(const char *function) noexcept {
    const auto [status, cause] = failure_in_flight();
    (void)std::snprintf(last_error.data(), last_error.size(), "%s: %s", function, cause);
    return status;
}

int existing_gpu(int device) {
    const char *why_none = "";
    const int count = gpu().devices.count(why_none);
    if (count == 0)
        fail(SHEAF_ERR_DEVICE, why_none);
    if (device < 0 || device >= count)
        fail(SHEAF_ERR_ARGUMENT, "device is ", device, ", and the GPUs here are 0 to ", count - 1);
    return device;
}

} // namespace sheaf::api

const char *sheaf_last_error() {
    return sheaf::api::last_error.data();
}

const char *sheaf_status_name(sheaf_status status) {
    static constexpr std::array names{
        "SHEAF_SUCCESS",       "SHEAF_ERR_ARGUMENT",    "SHEAF_ERR_OVERFLOW", "SHEAF_ERR_LIMIT",
        "SHEAF_ERR_NO_MEMORY", "SHEAF_ERR_UNSUPPORTED", "SHEAF_ERR_DEVICE",   "SHEAF_ERR_MPI",
        "SHEAF_ERR_TRUNCATED", "SHEAF_ERR_FORMAT",      "SHEAF_ERR_INTERNAL"};
    unsigned number = 0;
    std::memcpy(&number, &status, sizeof number);
    return number < names.size() ? names[number] : "not a sheaf_status";
}
