#include "backend/opencl/runtime/loader.hpp"

#include "support/floating_point.hpp"

#include <config.h>

#include <dlfcn.h>

#include <map>

namespace sheaf::opencl {
namespace {

Loader open_loader() {
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
    if (library == nullptr && SHEAF_OPENCL_LIBDIR[0] != '\0')
        library = dlopen(SHEAF_OPENCL_LIBDIR "/libOpenCL.so.1", RTLD_NOW);
    if (library == nullptr)
        fail(SHEAF_ERR_DEVICE, "no OpenCL loader is installed: ", dlerror());
    static Loader found;
    Loader loader{};
    // The program's own come first, so that a tool such as Oclgrind or a tracer sees our calls.
    const auto find = [&]<class Function>(Function &function, const char *name) {
        void *const own = dlsym(RTLD_DEFAULT, name);
        function = reinterpret_cast<Function>(own != nullptr ? own : dlsym(library, name));
        if (function == nullptr)
            fail(SHEAF_ERR_DEVICE, "the OpenCL loader is older than version 1.2: it lacks ", name);
    };
    // A driver computes with floats on the caller's thread, which would raise the caller's flags.
#define SHEAF_FIND(name)                                                                           \
    find(found.name, #name);                                                                       \
    loader.name = [](auto... arguments) {                                                          \
        const DefaultFloatModes modes;                                                             \
        return found.name(arguments...);                                                           \
    };
    SHEAF_EACH_OPENCL_FUNCTION(SHEAF_FIND)
#undef SHEAF_FIND
    return loader;
}

} // namespace

Loader &cl() {
    static Loader once = open_loader();
    return once;
}

void refuse(cl_int error, const char *call) {
#define SHEAF_NAMED(code)                                                                          \
    {                                                                                              \
        code, #code                                                                                \
    }
    const std::map<cl_int, const char *> names{
        SHEAF_NAMED(CL_DEVICE_NOT_AVAILABLE),
        SHEAF_NAMED(CL_COMPILER_NOT_AVAILABLE),
        SHEAF_NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
        SHEAF_NAMED(CL_OUT_OF_RESOURCES),
        SHEAF_NAMED(CL_OUT_OF_HOST_MEMORY),
        SHEAF_NAMED(CL_MAP_FAILURE),
        SHEAF_NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
        SHEAF_NAMED(CL_INVALID_VALUE),
        SHEAF_NAMED(CL_INVALID_CONTEXT),
        SHEAF_NAMED(CL_INVALID_COMMAND_QUEUE),
        SHEAF_NAMED(CL_INVALID_MEM_OBJECT),
        SHEAF_NAMED(CL_INVALID_WORK_GROUP_SIZE),
        SHEAF_NAMED(CL_INVALID_OPERATION),
        SHEAF_NAMED(CL_INVALID_BUFFER_SIZE)};
#undef SHEAF_NAMED
    const auto named = names.find(error);
    fail(error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY
             ? SHEAF_ERR_NO_MEMORY
             : SHEAF_ERR_DEVICE,
         call, " failed with ",
         named != names.end() ? named->second : concat("OpenCL's error ", error));
}

} // namespace sheaf::opencl
