// Where a pointer lives, and allocation for callers.
#include "backend/cuda/backend.hpp"
#include "backend/cuda/runtime/context.hpp"
#include "backend/cuda/runtime/pointers.hpp"

namespace sheaf::cuda {
namespace {

class CudaMemory final : public Memory {
public:
    [[nodiscard]] bool possible() const override {
        CUcontext context = nullptr;
        const Driver *found = find_driver();
        return found != nullptr && found->current_context(&context) == CUDA_SUCCESS;
    }

    [[nodiscard]] Location locate(uintptr_t address) const override {
        return cuda::locate(address);
    }

    [[nodiscard]] void *allocate(size_t bytes, sheaf_memory kind, int device) const override {
        const Scope scope(device);
        void *pointer = nullptr;
        if (kind == SHEAF_MEMORY_PINNED)
            check(cudaHostAlloc(&pointer, bytes, cudaHostAllocPortable | cudaHostAllocMapped),
                  "cudaHostAlloc");
        else if (kind == SHEAF_MEMORY_MANAGED)
            check(cudaMallocManaged(&pointer, bytes), "cudaMallocManaged");
        else
            check(cudaMalloc(&pointer, bytes), "cudaMalloc");
        return pointer;
    }

    void release(void *pointer, const Location &location) const override {
        const Scope scope(location.device);
        if (location.kind == SHEAF_MEMORY_PINNED)
            check(cudaFreeHost(pointer), "cudaFreeHost");
        else
            check(cudaFree(pointer), "cudaFree");
    }

    [[nodiscard]] std::unique_ptr<PoolBuffer> acquire_staging(int device) const override {
        const Scope scope(device);
        return current_context().staging.acquire();
    }
};

} // namespace

const Memory &memory() {
    static const auto *const once = new CudaMemory;
    return *once;
}

} // namespace sheaf::cuda
