#include "backend/cuda/backend.hpp"

#include "backend/cuda/runtime/pointers.hpp"
#include "backend/cuda/runtime/stream.hpp"

#include <config.h>
#include <nvtx3/nvToolsExt.h>

namespace sheaf::cuda {
namespace {

int ordinal_of(CUcontext context) {
    CUcontext previous = nullptr;
    CUdevice device = 0;
    check(driver().current_context(&previous), "cuCtxGetCurrent");
    check(driver().set_context(context), "cuCtxSetCurrent");
    const CUresult asked = driver().context_device(&device);
    check(driver().set_context(previous), "cuCtxSetCurrent");
    check(asked, "cuCtxGetDevice");
    return device;
}

class CudaBackend final : public Backend {
public:
    explicit CudaBackend(const Multiplier *gemm) {
        for (int ordinal = 0; ordinal < max_devices; ++ordinal)
            devices_.push_back(make_device(*this, ordinal, gemm));
    }

    [[nodiscard]] std::string_view name() const override { return "cuda"; }

    int device_count(const char *&why_none) override {
        int found = 0;
        const cudaError_t error = cudaGetDeviceCount(&found);
        if (succeeded(error) && found > 0)
            return std::min(found, max_devices);
        if (driver_version() == 0 || error == cudaErrorStubLibrary)
            why_none = "no NVIDIA driver is installed";
        else if (error == cudaErrorInsufficientDriver)
            why_none = "the NVIDIA driver is too old for CUDA " SHEAF_CUDA_VERSION;
        else if (error == cudaSuccess || error == cudaErrorNoDevice)
            why_none = "the NVIDIA driver sees no GPU (check CUDA_VISIBLE_DEVICES)";
        else
            why_none = cudaGetErrorString(error);
        return 0;
    }

    [[nodiscard]] Device *current_device() const override {
        CUdevice ordinal = 0;
        if (driver().context_device(&ordinal) == CUDA_SUCCESS)
            return &device(ordinal);
        // To the runtime, a thread without a context is on GPU 0, which has no work unless in use.
        unsigned flags = 0;
        int in_use = 0;
        check(driver().primary_context_state(0, &flags, &in_use), "cuDevicePrimaryCtxGetState");
        return in_use != 0 ? &device(0) : nullptr;
    }

    [[nodiscard]] bool active() const override {
        CUcontext context = nullptr;
        const Driver *found = find_driver();
        if (found == nullptr)
            dormant_ = true;
        return found != nullptr && found->current_context(&context) == CUDA_SUCCESS;
    }

    [[nodiscard]] Allocation locate(uintptr_t address) const override {
        return cuda::locate(address);
    }

    [[nodiscard]] std::unique_ptr<Stream> import_stream(void *native) override {
        auto *handle = static_cast<cudaStream_t>(native);
        int ordinal = 0;
        if (handle == nullptr || handle == cudaStreamLegacy || handle == cudaStreamPerThread) {
            check(cudaGetDevice(&ordinal), "cudaGetDevice");
            return std::make_unique<CudaStream>(handle, ordinal, nullptr);
        }
        CUcontext context = nullptr;
        check(driver().stream_context(handle, &context), "cuStreamGetCtx");
        return std::make_unique<CudaStream>(handle, ordinal_of(context), &context_of(context));
    }

    void trim() noexcept override {
        trim_stream_pools(); // first, since they may give blocks back to the devices' pools
        Backend::trim();
    }

    void enter_range(const char *range) const override { nvtxRangePushA(range); }
    void leave_range() const override { nvtxRangePop(); }
};

// Never destroyed, so that no static destructor calls CUDA.
CudaBackend *instance = nullptr;

} // namespace

Backend &make_backend(const Multiplier *gemm) {
    if (instance == nullptr)
        instance = new CudaBackend(gemm);
    return *instance;
}

Device &device_at(int ordinal) {
    if (instance == nullptr)
        backends();
    return instance->device(ordinal);
}

} // namespace sheaf::cuda
