#include "backend/opencl/runtime/limits.hpp"

#include <algorithm>

namespace sheaf::opencl {
namespace {

// The versions begin "OpenCL 1.2" and "OpenCL C 1.2", so they compare as text.
const char *why_unusable_device(cl_device_id device) {
    if (device_text(device, CL_DEVICE_VERSION) < "OpenCL 1.2" ||
        device_text(device, CL_DEVICE_OPENCL_C_VERSION) < "OpenCL C 1.2")
        return "it is older than OpenCL 1.2";
    if (device_text(device, CL_DEVICE_PROFILE) != "FULL_PROFILE" ||
        ask_device<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE)
        return "it lacks a compiler, or OpenCL's full profile";
    if (ask_device<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE)
        return "it is big-endian";
    if (ask_device<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE) < Limits::least_work_group)
        return "its work-groups hold fewer than 128 work-items";
    return nullptr;
}

} // namespace

Limits::Limits(std::span<const cl_device_id> devices) {
    constexpr cl_device_fp_config exact = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    for (cl_device_id device : devices) {
        if (const char *why = why_unusable_device(device)) {
            why_unusable = why;
            continue;
        }
        const auto lower = [&]<class Value>(Value &limit, cl_device_info name) {
            limit = std::min(limit, ask_device<Value>(device, name));
        };
        lower(argument_bytes, CL_DEVICE_MAX_PARAMETER_SIZE);
        lower(work_group, CL_DEVICE_MAX_WORK_GROUP_SIZE);
        lower(local_bytes, CL_DEVICE_LOCAL_MEM_SIZE);
        lower(allocation_bytes, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
        lower(compute_units, CL_DEVICE_MAX_COMPUTE_UNITS);
        const auto floats = ask_device<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
        exact_floats &= (floats & exact) == exact;
        fuses_floats &= (floats & CL_FP_FMA) != 0;
        doubles &=
            (ask_device<cl_device_fp_config>(device, CL_DEVICE_DOUBLE_FP_CONFIG) & exact) == exact;
        local_memory_is_fast &=
            ask_device<cl_device_local_mem_type>(device, CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL;
    }
}

Capabilities Limits::capabilities() const {
    constexpr KindSet of_floats = set_of(Kind::float16) | set_of(Kind::bfloat16) |
                                  set_of(Kind::float32) | set_of(Kind::complex_float) |
                                  set_of(Kind::float_int) | set_of(Kind::two_float);
    constexpr KindSet of_doubles = set_of(Kind::float64) | set_of(Kind::complex_double) |
                                   set_of(Kind::double_int) | set_of(Kind::two_double);
    return {.arithmetic_kinds =
                ~(host_only_kinds | (exact_floats ? 0 : of_floats) | (doubles ? 0 : of_doubles)),
            .idle_pool_bytes = size_t{256} << 20,
            // The pool rounds a size up to 2 MiB.
            .largest_allocation = static_cast<int64_t>(allocation_bytes >> 21 << 21),
            .transforms = doubles && exact_floats,
            .atomics = false,
            .reaches_pinned = false,
            .how_to_grant_access = "create the buffer with CL_MEM_READ_WRITE"};
}

} // namespace sheaf::opencl
