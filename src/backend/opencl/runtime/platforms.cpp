#include "backend/opencl/runtime/platforms.hpp"

#include "backend/opencl/runtime/limits.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>

namespace sheaf::opencl {
namespace {

// From extensions that the headers of OpenCL 1.2 lack.
constexpr cl_int platform_not_found = -1001;
constexpr cl_device_info uuid_query = 0x106A, pci_query = 0x410F;

template <class Handle, class Function, class... Arguments>
std::vector<Handle> list_handles(Function function, const char *call, Arguments... arguments) {
    cl_uint count = 0;
    const cl_int error = function(arguments..., 0U, nullptr, &count);
    if (error != platform_not_found && error != CL_DEVICE_NOT_FOUND)
        check(error, call);
    std::vector<Handle> handles(error == CL_SUCCESS ? count : 0);
    if (!handles.empty())
        check(function(arguments..., count, handles.data(), nullptr), call);
    return handles;
}

bool is_cpu(cl_device_id device) {
    return (ask_device<cl_device_type>(device, CL_DEVICE_TYPE) &
            (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR)) == 0;
}

void add_platform(cl_platform_id platform, Platforms &found) {
    const auto text = [&](cl_platform_info name) {
        return ask_text(cl().clGetPlatformInfo, "clGetPlatformInfo", platform, name);
    };
    found.description += concat(text(CL_PLATFORM_NAME), " (", text(CL_PLATFORM_VERSION), ")\n");
    const auto devices = list_handles<cl_device_id>(cl().clGetDeviceIDs, "clGetDeviceIDs", platform,
                                                    cl_device_type{CL_DEVICE_TYPE_ALL});
    if (devices.empty())
        found.description += "  no device\n";
    for (const cl_device_id &device : devices) {
        const Limits limits({&device, 1});
        found.description += concat("  ", device_text(device, CL_DEVICE_NAME), ": ");
        if (limits.why_unusable != nullptr) {
            found.description += concat("unusable, since ", limits.why_unusable, '\n');
            continue;
        }
        found.description += concat(is_cpu(device) ? "a CPU" : "a GPU", " with ",
                                    ask_device<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE) >> 20,
                                    " MiB, in buffers of up to ", limits.allocation_bytes >> 20,
                                    " MiB", limits.doubles ? "" : "; no FP64",
                                    limits.exact_floats ? "" : "; no subnormal floats", '\n');
        found.devices.push_back(device);
    }
}

Platforms find_platforms() {
    Platforms found;
    try {
        const auto all = list_handles<cl_platform_id>(cl().clGetPlatformIDs, "clGetPlatformIDs");
        found.why_none = all.empty() ? "the OpenCL loader finds no driver (check OCL_ICD_VENDORS "
                                       "and /etc/OpenCL/vendors)"
                                     : "no OpenCL platform has a usable device";
        for (cl_platform_id platform : all)
            try {
                add_platform(platform, found);
            } catch (const Failure &failure) { // one broken driver must not hide the others
                found.description += concat("  ", failure.what(), '\n');
            }
    } catch (const Failure &failure) {
        found.why_none = failure.what();
    }
    if (!std::ranges::all_of(found.devices, is_cpu))
        std::erase_if(found.devices, is_cpu);
    if (found.devices.empty())
        found.description += found.why_none + '\n';
    return found;
}

} // namespace

const Platforms &platforms() {
    static const auto *const once = new Platforms(find_platforms());
    return *once;
}

void describe(cl_device_id device, sheaf_device_info &info) {
    device_text(device, CL_DEVICE_NAME).copy(info.name, sizeof info.name - 1);
    info.memory_bytes =
        static_cast<int64_t>(ask_device<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE));
    info.has_code = 1;
    const std::string extensions = device_text(device, CL_DEVICE_EXTENSIONS);
    if (extensions.find("cl_khr_device_uuid") != std::string::npos)
        std::ranges::copy(
            ask_device<std::array<unsigned char, sizeof info.uuid>>(device, uuid_query), info.uuid);
    if (extensions.find("cl_khr_pci_bus_info") != std::string::npos) {
        const auto [domain, bus, slot, function] =
            ask_device<std::array<cl_uint, 4>>(device, pci_query);
        (void)std::snprintf(info.pci_address, sizeof info.pci_address, "%04X:%02X:%02X.%X",
                            domain & 0xFFFF, bus & 0xFF, slot & 0xFF, function & 0xF);
    }
}

} // namespace sheaf::opencl
