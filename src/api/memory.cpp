// The pointer query, allocation, and the pool.
#include "api/handles.hpp"

#include <bit>

using namespace sheaf;
using namespace sheaf::api;

namespace {

constexpr std::align_val_t alignment{256};

Device *owner_of(const sheaf_memory &kind, int device) {
    return enumerator(kind, SHEAF_MEMORY_MANAGED, "kind") != SHEAF_MEMORY_PAGEABLE
               ? &existing_gpu(device)
               : nullptr;
}

Allocation allocation_of(const void *pointer) {
    return pointer != nullptr
               ? Locator::of_active_backends().locate(reinterpret_cast<uintptr_t>(pointer))
               : Allocation{};
}

// What a sheaf_ipc_handle holds.
struct SharedBlock {
    static constexpr uint64_t expected_mark = 0x4350496661656873; // "sheafIPC"

    IpcHandle handle;
    uint64_t allocation_bytes, offset, bytes, mark = expected_mark;
};

} // namespace

// Without a profiler's range, since the interposer asks about the buffer of every message.
sheaf_status sheaf_pointer_query(const void *pointer, sheaf_memory *kind, int *device) try {
    const Allocation allocation = allocation_of(pointer);
    std::tie(required(kind, "kind"), required(device, "device")) =
        std::pair(allocation.kind, device_number(allocation.device));
    return SHEAF_SUCCESS;
} catch (...) {
    return report_failure("sheaf_pointer_query");
}

sheaf_status sheaf_alloc(int64_t bytes, sheaf_memory kind, int device, void **out) {
    return guarded(__func__, [&] {
        void *&result = required(out, "out");
        const auto size = static_cast<size_t>(not_negative(bytes, "bytes"));
        Device *const gpu = owner_of(kind, device);
        result = size == 0 ? nullptr
                 : gpu == nullptr
                     ? ::operator new(size, alignment)
                     : with_idle_memory_freed([&] { return gpu->allocate(size, kind); });
    });
}

sheaf_status sheaf_free(void *pointer) {
    return guarded(__func__, [&] {
        if (const Allocation allocation = allocation_of(pointer);
            allocation.kind != SHEAF_MEMORY_PAGEABLE)
            allocation.device->free(pointer, allocation.kind, std::nullopt);
        else
            ::operator delete(pointer, alignment);
    });
}

sheaf_status sheaf_pool_acquire(int64_t bytes, sheaf_memory kind, int device, sheaf_block *out) {
    return guarded(__func__, [&] {
        constexpr size_t kept_bytes = size_t{1} << 30;
        sheaf_block &result = required(out, "out");
        const auto size = static_cast<size_t>(not_negative(bytes, "bytes"));
        Device *const gpu = owner_of(enumerator(kind, SHEAF_MEMORY_DEVICE, "kind"), device);
        const auto use = kind == SHEAF_MEMORY_PINNED ? Pool::Use::pinned : Pool::Use::device;
        result = new sheaf_block_s{gpu != nullptr ? gpu->pool().acquire(use, size, kept_bytes)
                                                  : pageable_buffer(size)};
    });
}

sheaf_status sheaf_pool_acquire_shared(int64_t bytes, int device, sheaf_ipc_handle *handle,
                                       sheaf_block *out) {
    return guarded(__func__, [&] {
        sheaf_block &result = required(out, "out");
        sheaf_ipc_handle &exported = required(handle, "handle");
        const auto size = static_cast<size_t>(not_negative(bytes, "bytes"));
        Device &gpu = existing_gpu(device);
        const Ipc &ipc = gpu.required_ipc();
        auto buffer = gpu.pool().acquire(Pool::Use::shared, size);
        const std::span<std::byte> whole = buffer->allocation();
        const SharedBlock shared{ipc.handle_of(*buffer), whole.size(),
                                 static_cast<uint64_t>(buffer->bytes().data() - whole.data()),
                                 size};
        result = new sheaf_block_s{std::move(buffer)};
        exported = std::bit_cast<sheaf_ipc_handle>(shared);
    });
}

sheaf_status sheaf_block_open(const sheaf_ipc_handle *handle, int device, sheaf_block *out) {
    return guarded(__func__, [&] {
        sheaf_block &result = required(out, "out");
        const auto shared = std::bit_cast<SharedBlock>(required(handle, "handle"));
        if (shared.mark != SharedBlock::expected_mark)
            fail(SHEAF_ERR_ARGUMENT, "handle did not come from sheaf_pool_acquire_shared");
        Device &gpu = existing_gpu(device);
        auto buffer = gpu.required_ipc().open(shared.handle, shared.allocation_bytes);
        auto opened = std::make_unique<OpenedRange>(
            buffer->bytes().subspan(shared.offset, shared.bytes), gpu);
        result = new sheaf_block_s{std::move(buffer), shared.offset, std::move(opened)};
    });
}

sheaf_status sheaf_block_data(sheaf_block block, void **pointer) {
    return guarded(__func__, [&] {
        const sheaf_block_s &given = required(block, "block");
        required(pointer, "pointer") = given.buffer->bytes().data() + given.offset;
    });
}

sheaf_status sheaf_pool_release(sheaf_block *block) {
    return guarded(__func__, [&] { destroy(block, "block"); });
}

sheaf_status sheaf_pool_trim() {
    return guarded(__func__, trim_all_pools);
}
