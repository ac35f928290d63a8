// What every function of yaksa.h does: check its arguments, and turn exceptions into its codes.
#pragma once

#include "compat/yaksa/yaksa.h"

#include <sheaf.hpp>

namespace sheaf::yaksa {

static_assert(std::is_same_v<intptr_t, int64_t>, "the callers' arrays go to sheaf as they are");

// The interface has no place for a reason, and no code of its own for a bad argument.
[[noreturn]] inline void refuse() {
    throw Error(SHEAF_ERR_ARGUMENT, "libyaksa refused an argument");
}

inline int code_of(sheaf_status status) {
    switch (status) {
    case SHEAF_ERR_NO_MEMORY:
        return YAKSA_ERR__OUT_OF_MEM;
    case SHEAF_ERR_DEVICE:
    case SHEAF_ERR_INTERNAL:
        return YAKSA_ERR__INTERNAL;
    default:
        return YAKSA_ERR__NOT_SUPPORTED;
    }
}

template <class Body>
int guarded(const Body &body) noexcept {
    try {
        body();
        return YAKSA_SUCCESS;
    } catch (const Error &error) {
        return code_of(error.status());
    } catch (const std::bad_alloc &) {
        return YAKSA_ERR__OUT_OF_MEM;
    } catch (...) {
        return YAKSA_ERR__INTERNAL;
    }
}

template <class T>
T *required(T *pointer) {
    if (pointer == nullptr)
        refuse();
    return pointer;
}

template <class T>
List<T> array(const T *values, int64_t count) {
    if (count < 0)
        refuse();
    return List<T>(count > 0 ? required(values) : values, static_cast<size_t>(count));
}

// A base may be null, and its offsets absolute addresses.
inline void *address_in(const void *base, int64_t offset) {
    return reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(base) +
                                    static_cast<uintptr_t>(offset));
}

} // namespace sheaf::yaksa
