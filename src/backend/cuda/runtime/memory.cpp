// Where a pointer lives, and allocation for callers.
#include "backend/cuda/backend.hpp"
#include "backend/cuda/runtime/context.hpp"

#include <array>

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
        unsigned type = 0, managed = 0;
        int device = SHEAF_DEVICE_HOST;
        CUdeviceptr begin = 0;
        size_t size = 0;
        std::array asked{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                         CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                         CU_POINTER_ATTRIBUTE_RANGE_SIZE};
        std::array<void *, asked.size()> answers{&type, &managed, &device, &begin, &size};
        check(driver().pointer_attributes(asked.size(), asked.data(), answers.data(), address),
              "cuPointerGetAttributes");
        if (type == 0)
            return {};
        const sheaf_memory kind = managed != 0                 ? SHEAF_MEMORY_MANAGED
                                  : type == CU_MEMORYTYPE_HOST ? SHEAF_MEMORY_PINNED
                                                               : SHEAF_MEMORY_DEVICE;
        return {kind, std::max(device, 0), begin, begin + size};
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

    [[nodiscard]] std::unique_ptr<Lease> lease_staging(int device) const override {
        const Scope scope(device);
        return current_context().staging.lease();
    }
};

} // namespace

const Memory &memory() {
    static const auto *const once = new CudaMemory;
    return *once;
}

} // namespace sheaf::cuda
