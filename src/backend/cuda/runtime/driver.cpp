#include "backend/cuda/runtime/driver.hpp"

#include "support/error.hpp"

#include <dlfcn.h>
#include <optional>

namespace sheaf::cuda {
namespace {

std::optional<Driver> load() {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    const auto find = [&]<class Function>(Function &function, const char *name) {
        function = reinterpret_cast<Function>(dlsym(library, name));
        return function != nullptr;
    };
    Driver found{};
    if (library != nullptr && find(found.error_string, "cuGetErrorString") &&
        find(found.pointer_attributes, "cuPointerGetAttributes") &&
        find(found.mapping_access, "cuMemGetAccess") &&
        find(found.pool_access, "cuMemPoolGetAccess") &&
        find(found.device_count, "cuDeviceGetCount") &&
        find(found.current_context, "cuCtxGetCurrent") &&
        find(found.set_context, "cuCtxSetCurrent") &&
        find(found.context_device, "cuCtxGetDevice") &&
        find(found.primary_context_state, "cuDevicePrimaryCtxGetState") &&
        find(found.context_id, "cuCtxGetId") && find(found.context_version, "cuCtxGetApiVersion") &&
        find(found.stream_context, "cuStreamGetCtx") &&
        find(found.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode") &&
        find(found.batch_memory_operations, "cuStreamBatchMemOp_v2") &&
        find(found.encode_tensor_map, "cuTensorMapEncodeTiled"))
        return found;
    return std::nullopt;
}

} // namespace

const Driver *find_driver() {
    static const std::optional<Driver> once = load();
    return once ? &*once : nullptr;
}

const Driver &driver() {
    const Driver *found = find_driver();
    if (found == nullptr)
        fail(SHEAF_ERR_DEVICE, "no NVIDIA driver for CUDA 12 or later (libcuda.so.1) was found");
    return *found;
}

int driver_version() {
    int version = 0;
    return succeeded(cudaDriverGetVersion(&version)) ? version : 0;
}

void *allocate_pinned(size_t bytes) {
    void *memory = nullptr;
    check(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped),
          "cudaHostAlloc");
    return memory;
}

void refuse(cudaError_t error, const char *call) {
    succeeded(error);
    if (error == cudaErrorNoKernelImageForDevice)
        fail(SHEAF_ERR_DEVICE, "the library holds no code for this GPU: see sheaf-info, and "
                               "configure with --with-cuda-sm");
    if (error == cudaErrorUnsupportedPtxVersion || error == cudaErrorJitCompilerNotFound ||
        error == cudaErrorJitCompilationDisabled)
        fail(SHEAF_ERR_DEVICE, "the driver cannot compile the library's PTX for this GPU (",
             cudaGetErrorString(error), "): see sheaf-info, and configure with --with-cuda-sm");
    fail(error == cudaErrorMemoryAllocation ? SHEAF_ERR_NO_MEMORY : SHEAF_ERR_DEVICE, call,
         " failed: ", cudaGetErrorString(error));
}

void refuse(CUresult error, const char *call) {
    const char *text = nullptr;
    if (driver().error_string(error, &text) != CUDA_SUCCESS)
        text = "unknown error";
    fail(error == CUDA_ERROR_OUT_OF_MEMORY ? SHEAF_ERR_NO_MEMORY : SHEAF_ERR_DEVICE, call,
         " failed: ", text);
}

} // namespace sheaf::cuda
