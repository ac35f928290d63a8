// The pointer query and the allocation helpers.
#include "api/boundary.hpp"
#include "engine/route.hpp"

using namespace sheaf;
using namespace sheaf::api;

namespace {

constexpr std::align_val_t alignment{256};

Location location_of(const void *pointer) {
    const Memory *memory = memory_to_ask(nullptr);
    return memory != nullptr && pointer != nullptr
               ? memory->locate(reinterpret_cast<uintptr_t>(pointer))
               : Location{};
}

} // namespace

// Without a profiler's range, since the interposer asks about the buffer of every message.
sheaf_status sheaf_pointer_query(const void *pointer, sheaf_memory *kind, int *device) try {
    const Location location = location_of(pointer);
    std::tie(required(kind, "kind"), required(device, "device")) =
        std::pair(location.kind, location.device);
    return SHEAF_SUCCESS;
} catch (...) {
    return report_failure("sheaf_pointer_query");
}

sheaf_status sheaf_alloc(int64_t bytes, sheaf_memory kind, int device, void **out) {
    return guarded(__func__, [&] {
        void *&result = required(out, "out");
        const auto size = static_cast<size_t>(not_negative(bytes, "bytes"));
        if (enumerator(kind, SHEAF_MEMORY_MANAGED, "kind") != SHEAF_MEMORY_PAGEABLE)
            existing_gpu(device);
        result = size == 0                       ? nullptr
                 : kind == SHEAF_MEMORY_PAGEABLE ? ::operator new(size, alignment)
                                                 : gpu().memory.allocate(size, kind, device);
    });
}

sheaf_status sheaf_free(void *pointer) {
    return guarded(__func__, [&] {
        if (const Location location = location_of(pointer); location.kind != SHEAF_MEMORY_PAGEABLE)
            gpu().memory.release(pointer, location);
        else
            ::operator delete(pointer, alignment);
    });
}
