// OpenCL's functions, found at run time so that the library loads without them, and the checks of
// their return codes.
#pragma once

#include "support/error.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <vector>

// clang-format off
#define SHEAF_EACH_OPENCL_FUNCTION(X)                                                              \
    X(clBuildProgram) X(clCreateBuffer) X(clCreateCommandQueue) X(clCreateContext)                 \
    X(clCreateKernel) X(clCreateProgramWithSource) X(clEnqueueBarrierWithWaitList)                 \
    X(clEnqueueCopyBuffer) X(clEnqueueMapBuffer) X(clEnqueueMarkerWithWaitList)                    \
    X(clEnqueueNDRangeKernel) X(clEnqueueReadBuffer) X(clEnqueueUnmapMemObject)                    \
    X(clEnqueueWriteBuffer) X(clFinish) X(clFlush) X(clGetCommandQueueInfo) X(clGetContextInfo)    \
    X(clGetDeviceIDs) X(clGetDeviceInfo) X(clGetEventInfo) X(clGetMemObjectInfo)                   \
    X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetProgramBuildInfo) X(clReleaseCommandQueue)     \
    X(clReleaseContext) X(clReleaseEvent) X(clReleaseKernel) X(clReleaseMemObject)                 \
    X(clReleaseProgram) X(clRetainCommandQueue) X(clRetainContext) X(clRetainMemObject)            \
    X(clSetKernelArg) X(clWaitForEvents)
// clang-format on

namespace sheaf::opencl {

struct Loader {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define SHEAF_DECLARE(name) decltype(&::name) name;
    SHEAF_EACH_OPENCL_FUNCTION(SHEAF_DECLARE)
#undef SHEAF_DECLARE
};

// Opens the loader, or fails with SHEAF_ERR_DEVICE. Tests replace some of its functions.
Loader &cl();

[[noreturn]] void refuse(cl_int error, const char *call);

inline void check(cl_int error, const char *call) {
    if (error != CL_SUCCESS)
        refuse(error, call);
}

// A destructor has no one to tell of an error.
struct Release {
    void operator()(cl_context context) const { (void)cl().clReleaseContext(context); }
    void operator()(cl_command_queue queue) const { (void)cl().clReleaseCommandQueue(queue); }
    void operator()(cl_mem memory) const { (void)cl().clReleaseMemObject(memory); }
    void operator()(cl_program program) const { (void)cl().clReleaseProgram(program); }
    void operator()(cl_kernel kernel) const { (void)cl().clReleaseKernel(kernel); }
    void operator()(cl_event event) const { (void)cl().clReleaseEvent(event); }
};

// One reference to an object. OpenCL keeps the object until the commands that use it are over.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

// Calls a function whose last argument receives the error.
template <class Function, class... Arguments>
auto create(Function function, const char *call, Arguments... arguments) {
    cl_int error = CL_SUCCESS;
    auto *const handle = function(arguments..., &error);
    check(error, call);
    return Owned<std::remove_const_t<decltype(handle)>>(handle);
}

// The answer of a function such as clGetDeviceInfo, to the arguments before its size.
template <class Value, class Function, class... Arguments>
Value ask(Function function, const char *call, Arguments... arguments) {
    Value value{};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the answer may be a handle
    check(function(arguments..., sizeof value, static_cast<void *>(&value), nullptr), call);
    return value;
}

template <class Value, class Function, class... Arguments>
std::vector<Value> ask_list(Function function, const char *call, Arguments... arguments) {
    size_t bytes = 0;
    check(function(arguments..., size_t{0}, nullptr, &bytes), call);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): likewise
    std::vector<Value> values(bytes / sizeof(Value));
    if (bytes > 0)
        check(function(arguments..., bytes, static_cast<void *>(values.data()), nullptr), call);
    return values;
}

template <class Function, class... Arguments>
std::string ask_text(Function function, const char *call, Arguments... arguments) {
    std::vector<char> text = ask_list<char>(function, call, arguments...);
    text.push_back('\0');
    return text.data();
}

template <class Value>
Value ask_device(cl_device_id device, cl_device_info name) {
    return ask<Value>(cl().clGetDeviceInfo, "clGetDeviceInfo", device, name);
}

inline std::string device_text(cl_device_id device, cl_device_info name) {
    return ask_text(cl().clGetDeviceInfo, "clGetDeviceInfo", device, name);
}

} // namespace sheaf::opencl
