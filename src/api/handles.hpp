// What the opaque handles point to.
#pragma once

#include "api/sized.hpp"
#include "engine/plan.hpp"
#include "layout/type.hpp"

#include <atomic>

struct sheaf_type_s : sheaf::Type {
    std::atomic<int64_t> owners{1}; // more if it is cached on an MPI datatype
};

struct sheaf_queue_s : sheaf::Queue {
    using Queue::Queue;
};

struct sheaf_event_s {
    std::unique_ptr<sheaf::Event> event; // null if it came from a host queue, and so is done
};

struct sheaf_block_s {
    std::unique_ptr<sheaf::PoolBuffer> buffer;
    // For another process's block, whose buffer is the whole allocation.
    size_t offset = 0;
    std::unique_ptr<sheaf::OpenedRange> opened = nullptr;
};

struct sheaf_plan_s : sheaf::Plan {
    using Plan::Plan;
};

namespace sheaf::api {

// Handles below this are numbers, not addresses.
constexpr uintptr_t first_created_type = 4096;

inline bool is_type(sheaf_type handle) {
    const auto number = reinterpret_cast<uintptr_t>(handle);
    return number >= first_created_type || (number > 0 && number < kind_limit);
}

inline const Type &type_of(sheaf_type handle, const char *name) {
    const auto number = reinterpret_cast<uintptr_t>(handle);
    if (!is_type(handle))
        fail(SHEAF_ERR_ARGUMENT, name,
             number == 0              ? " is null"
             : handle == SHEAF_PACKED ? " is SHEAF_PACKED, which only a move takes"
                                      : " is not a type");
    return number >= first_created_type ? *handle : builtin(static_cast<Kind>(number));
}

template <class Object>
void destroy(Object **handle, const char *name) {
    delete required(handle, name);
    *handle = nullptr;
}

} // namespace sheaf::api
