// The driver's functions, found at run time so that the library loads without one, and the checks
// of CUDA's return codes.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace sheaf::cuda {

struct Driver {
    decltype(&cuGetErrorString) error_string;
    decltype(&cuPointerGetAttributes) pointer_attributes;
    decltype(&cuMemGetAccess) mapping_access;
    decltype(&cuMemPoolGetAccess) pool_access;
    decltype(&cuDeviceGetCount) device_count;
    decltype(&cuCtxGetCurrent) current_context;
    decltype(&cuCtxSetCurrent) set_context;
    decltype(&cuCtxGetDevice) context_device;
    decltype(&cuDevicePrimaryCtxGetState) primary_context_state;
    decltype(&cuCtxGetId) context_id;
    decltype(&cuCtxGetApiVersion) context_version;
    decltype(&cuStreamGetCtx) stream_context;
    decltype(&cuThreadExchangeStreamCaptureMode) exchange_capture_mode;
    decltype(&cuStreamBatchMemOp) batch_memory_operations;
    decltype(&cuTensorMapEncodeTiled) encode_tensor_map;
};

// Null without a driver for CUDA 12 or later. Loading the driver does not initialise it.
const Driver *find_driver();
const Driver &driver();

[[noreturn]] void refuse(cudaError_t error, const char *call);
[[noreturn]] void refuse(CUresult error, const char *call);

inline void check(cudaError_t error, const char *call) {
    if (error != cudaSuccess)
        refuse(error, call);
}

inline void check(CUresult error, const char *call) {
    if (error != CUDA_SUCCESS)
        refuse(error, call);
}

// For cudaStreamQuery and cudaEventQuery.
inline bool finished(cudaError_t error, const char *call) {
    if (error != cudaErrorNotReady)
        check(error, call);
    return error == cudaSuccess;
}

// For destructors, which have no one to tell. The error is cleared, since a program that links the
// library statically shares its runtime.
inline bool succeeded(cudaError_t error) noexcept {
    if (error != cudaSuccess)
        (void)cudaGetLastError();
    return error == cudaSuccess;
}

// 0 if there is none.
int driver_version();

// For every GPU. A context is current.
void *allocate_pinned(size_t bytes);

// While any thread captures a graph in global mode, a wait, a query or an allocation on any other
// would fail and invalidate that capture. This allows them to the calling thread.
class RelaxedCapture {
public:
    RelaxedCapture() noexcept : entered_(exchange()) {}
    RelaxedCapture(const RelaxedCapture &) = delete;
    RelaxedCapture &operator=(const RelaxedCapture &) = delete;
    ~RelaxedCapture() {
        if (entered_)
            exchange();
    }

private:
    // It fails before CUDA has started, when there is no capture either.
    bool exchange() noexcept {
        const Driver *found = find_driver();
        return found != nullptr && found->exchange_capture_mode(&mode_) == CUDA_SUCCESS;
    }

    CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool entered_;
};

} // namespace sheaf::cuda
