// What a backend knows about an address.
#pragma once

#include <sheaf/memory.h>

#include <cstdint>

namespace sheaf {

class Device;

enum class Access : uint8_t { read, write };

// The devices of a backend that may not touch some memory, one bit for each ordinal.
struct Protection {
    uint64_t no_read = 0, no_write = 0;

    static constexpr Protection against_all_gpus() { return {UINT64_MAX, UINT64_MAX}; }
    static constexpr uint64_t bit(int ordinal) { return uint64_t{1} << (ordinal & 63); }

    [[nodiscard]] bool allows(int ordinal, Access access) const {
        return ((access == Access::read ? no_read : no_write) & bit(ordinal)) == 0;
    }
    bool operator==(const Protection &) const = default;
};

// The processor may touch pinned memory. Host memory that only a GPU may touch is device memory.
struct Allocation {
    sheaf_memory kind = SHEAF_MEMORY_PAGEABLE;
    Device *device = nullptr; // that owns or registered it; null for pageable memory
    uintptr_t begin = 0;      // of the allocation or the mapping; unknown for pageable memory
    uintptr_t end = 0;
    Protection protection{};
    uintptr_t reservation_end = 0; // if it is one mapping in a reserved range of addresses

    bool operator==(const Allocation &) const = default;
};

} // namespace sheaf
