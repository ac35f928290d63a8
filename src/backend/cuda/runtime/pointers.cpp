#include "backend/cuda/runtime/pointers.hpp"

#include "backend/cuda/backend.hpp"
#include "backend/cuda/runtime/driver.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace sheaf::cuda {
namespace {

// CU_MEM_LOCATION_TYPE_HOST_NUMA, which the headers have from CUDA 12.2 on.
constexpr int host_numa = 3;

template <size_t count>
void query(uintptr_t address, std::array<CUpointer_attribute, count> asked,
           std::array<void *, count> answers) {
    check(driver().pointer_attributes(count, asked.data(), answers.data(), address),
          "cuPointerGetAttributes");
}

// What only some memory needs asked, since each attribute costs time.
struct Details {
    CUmemoryPool pool = nullptr;
    void *host_pointer = nullptr; // null if the processor may not touch it
    unsigned access = 0;
    CUdeviceptr mapping = 0;
    size_t mapping_bytes = 0;

    explicit Details(uintptr_t address) {
        query<5>(address,
                 {CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, CU_POINTER_ATTRIBUTE_HOST_POINTER,
                  CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR,
                  CU_POINTER_ATTRIBUTE_MAPPING_SIZE},
                 {static_cast<void *>(&pool), static_cast<void *>(&host_pointer), &access, &mapping,
                  &mapping_bytes});
    }
};

// Of a pool's memory, or else of a mapping. The access flags of a pointer do not tell: those of a
// host pool say "read and write" where no GPU has access.
Protection protection_of(uintptr_t address, CUmemoryPool pool) {
    const RelaxedCapture relaxed; // asking a pool would invalidate a capture
    int devices = 0;
    check(driver().device_count(&devices), "cuDeviceGetCount");
    Protection protection = Protection::against_all_gpus();
    for (int device = 0; device < devices; ++device) {
        CUmemLocation gpu{CU_MEM_LOCATION_TYPE_DEVICE, device};
        unsigned long long flags = 0;
        if (CUmemAccess_flags of_pool{}; pool != nullptr) {
            check(driver().pool_access(&of_pool, pool, &gpu), "cuMemPoolGetAccess");
            flags = of_pool;
        } else {
            check(driver().mapping_access(&flags, &gpu, address), "cuMemGetAccess");
        }
        if (flags != CU_MEM_ACCESS_FLAGS_PROT_NONE)
            protection.no_read &= ~Protection::bit(device);
        if (flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
            protection.no_write &= ~Protection::bit(device);
    }
    return protection;
}

// The driver gives a range as a GPU sees it, and so starts it at 0 where no GPU has access. The
// size is right, and the end is where the buffer's ID changes.
void find_range(Allocation &allocation, uintptr_t address) {
    const auto buffer_at = [](uintptr_t at) {
        unsigned long long id = 0;
        query<1>(at, {CU_POINTER_ATTRIBUTE_BUFFER_ID}, {&id});
        return id;
    };
    const unsigned long long own = buffer_at(address);
    const uintptr_t size = allocation.end - allocation.begin;
    uintptr_t inside = address, outside = address + size;
    while (outside - inside > 1) {
        const uintptr_t middle = std::midpoint(inside, outside);
        (buffer_at(middle) == own ? inside : outside) = middle;
    }
    allocation.begin = outside - size;
    allocation.end = outside;
}

bool processor_only_reads(uintptr_t address) {
    const CUmemLocation host{std::bit_cast<CUmemLocationType>(host_numa), 0};
    unsigned long long flags = 0;
    return driver().mapping_access(&flags, &host, address) == CUDA_SUCCESS &&
           flags == CU_MEM_ACCESS_FLAGS_PROT_READ;
}

// Keeps the owner, unless only other GPUs have access.
void give_to_gpu_with_access(Allocation &allocation) {
    const Protection &protection = allocation.protection;
    if (!protection.allows(allocation.device->ordinal(), Access::read) &&
        protection.no_read != UINT64_MAX)
        allocation.device = &device_at(std::countr_one(protection.no_read));
}

// Host memory of no context belongs to no GPU, whatever its device ordinal says.
void give_to_a_gpu(Allocation &host) {
    if (CUdevice current = 0; driver().context_device(&current) == CUDA_SUCCESS)
        host.device = &device_at(current);
    give_to_gpu_with_access(host);
}

// For cuMemMap's memory the driver's range is the whole reservation, in which each mapping has its
// own kind and access.
void narrow_to_mapping(Allocation &allocation, uintptr_t address, const Details &details) {
    const Protection protection = protection_of(address, nullptr);
    if (protection == Protection::against_all_gpus() && details.access != 0 &&
        allocation.kind == SHEAF_MEMORY_DEVICE)
        return; // not cuMemMap's, but a graph's or another API's
    allocation.protection = protection;
    allocation.reservation_end = allocation.end;
    allocation.begin = details.mapping;
    allocation.end = details.mapping + details.mapping_bytes;
    if (allocation.kind == SHEAF_MEMORY_DEVICE)
        return give_to_gpu_with_access(allocation);
    give_to_a_gpu(allocation);
    if (details.host_pointer == nullptr ||
        (protection.allows(allocation.device->ordinal(), Access::write) &&
         processor_only_reads(address)))
        allocation.kind = SHEAF_MEMORY_DEVICE;
}

} // namespace

Allocation locate(uintptr_t address) {
    unsigned type = 0, managed = 0;
    int device = SHEAF_DEVICE_HOST;
    CUdeviceptr begin = 0;
    size_t size = 0;
    CUcontext context = nullptr;
    query<6>(address,
             {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
              CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
              CU_POINTER_ATTRIBUTE_RANGE_SIZE, CU_POINTER_ATTRIBUTE_CONTEXT},
             {&type, &managed, &device, &begin, &size, static_cast<void *>(&context)});
    if (type == 0)
        return {};
    const sheaf_memory kind = managed != 0                 ? SHEAF_MEMORY_MANAGED
                              : type == CU_MEMORYTYPE_HOST ? SHEAF_MEMORY_PINNED
                                                           : SHEAF_MEMORY_DEVICE;
    Allocation allocation{kind, &device_at(std::max(device, 0)), begin, begin + size};
    if (address - begin >= size)
        find_range(allocation, address);
    if (kind == SHEAF_MEMORY_MANAGED || (kind == SHEAF_MEMORY_DEVICE && context != nullptr))
        return allocation;

    const Details details(address);
    if (context != nullptr) {
        if (details.access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ) // cudaHostRegisterReadOnly
            allocation.protection.no_write = UINT64_MAX;
    } else if (details.pool == nullptr) {
        narrow_to_mapping(allocation, address, details);
    } else if (kind == SHEAF_MEMORY_PINNED) {
        allocation.protection = protection_of(address, details.pool);
        give_to_a_gpu(allocation);
    }
    return allocation;
}

// Mappings and pools grant access to a GPU. Other memory has a device pointer in a context only
// once that has enabled peer access.
bool current_context_reaches(const Allocation &memory, int ordinal, Access access) {
    if (memory.reservation_end != 0)
        return memory.protection.allows(ordinal, access);
    const Details details(memory.begin);
    if (details.pool != nullptr)
        return protection_of(memory.begin, details.pool).allows(ordinal, access);
    CUdeviceptr pointer = 0;
    std::array asked{CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
    std::array<void *, 1> answers{&pointer};
    return driver().pointer_attributes(1, asked.data(), answers.data(), memory.begin) ==
               CUDA_SUCCESS &&
           pointer == memory.begin && details.access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
}

} // namespace sheaf::cuda
