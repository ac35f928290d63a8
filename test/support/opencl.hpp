// OpenCL's own calls, for tests that must load where there is no OpenCL.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <sheaf.hpp>

#include <array>
#include <stdexcept>
#include <string>

namespace sheaf::test {

inline void *opencl_function(const char *name) {
    static void *const library = dlopen("libOpenCL.so.1", RTLD_NOW);
    void *const preloaded = dlsym(RTLD_DEFAULT, name);
    return preloaded != nullptr || library == nullptr ? preloaded : dlsym(library, name);
}

inline void require_success(cl_int error, const char *call) {
    if (error != CL_SUCCESS)
        throw std::runtime_error(std::string(call) + " failed with " + std::to_string(error));
}

#define CL_FUNCTION(name) reinterpret_cast<decltype(&::name)>(::sheaf::test::opencl_function(#name))
#define CL(name, ...) ::sheaf::test::require_success(CL_FUNCTION(name)(__VA_ARGS__), #name)

// For the functions that return an object.
#define CL_CREATE(name, ...)                                                                       \
    [&] {                                                                                          \
        cl_int creation_error = CL_SUCCESS;                                                        \
        auto *const created = CL_FUNCTION(name)(__VA_ARGS__, &creation_error);                     \
        ::sheaf::test::require_success(creation_error, #name);                                     \
        return created;                                                                            \
    }()

// A GPU if there is one. Null if there is no device.
inline cl_device_id any_opencl_device() {
    std::array<cl_platform_id, 16> platforms{};
    cl_uint count = 0;
    if (opencl_function("clGetPlatformIDs") == nullptr ||
        CL_FUNCTION(clGetPlatformIDs)(platforms.size(), platforms.data(), &count) != CL_SUCCESS)
        return nullptr;
    for (const cl_device_type type :
         {cl_device_type{CL_DEVICE_TYPE_GPU}, cl_device_type{CL_DEVICE_TYPE_ALL}})
        for (cl_uint index = 0; index < count && index < platforms.size(); ++index)
            if (cl_device_id found = nullptr;
                CL_FUNCTION(clGetDeviceIDs)(platforms[index], type, 1, &found, nullptr) ==
                CL_SUCCESS)
                return found;
    return nullptr;
}

#define SKIP_WITHOUT_OPENCL()                                                                      \
    if (::sheaf::test::any_opencl_device() == nullptr)                                             \
    GTEST_SKIP() << "no OpenCL device"

// A context and a command queue, as a program makes them, and that queue imported.
class OwnContext {
public:
    explicit OwnContext(cl_command_queue_properties properties = 0)
        : device_(any_opencl_device()),
          context_(CL_CREATE(clCreateContext, nullptr, 1, &device_, nullptr, nullptr),
                   CL_FUNCTION(clReleaseContext)),
          commands_(CL_CREATE(clCreateCommandQueue, context(), device_, properties),
                    CL_FUNCTION(clReleaseCommandQueue)),
          queue_(v1::Queue::from_opencl_queue(commands())) {}

    [[nodiscard]] cl_context context() const { return context_.get(); }
    [[nodiscard]] cl_command_queue commands() const { return commands_.get(); }
    [[nodiscard]] const v1::Queue &queue() const { return queue_; }
    [[nodiscard]] int number() const { return queue_.device(); }

private:
    cl_device_id device_;
    std::shared_ptr<std::remove_pointer_t<cl_context>> context_;
    std::shared_ptr<std::remove_pointer_t<cl_command_queue>> commands_;
    v1::Queue queue_;
};

} // namespace sheaf::test
