// What every C function does: check its arguments, and turn exceptions into a status.
#pragma once

#include "backend/interface/backend.hpp"
#include "support/error.hpp"

#include <sheaf.h>

#include <cstring>

namespace sheaf::api {

// Records the exception in flight as this thread's last error.
sheaf_status report_failure(const char *function) noexcept;

// Below a noexcept function clang-tidy follows every path in search of a throw, for many minutes.
#ifdef __clang_analyzer__
constexpr bool is_linted = true;
#else
constexpr bool is_linted = false;
#endif

template <class Body>
sheaf_status guarded(const char *function, const Body &body) noexcept(!is_linted) {
    std::span<Backend *const> profilers;
    sheaf_status status = SHEAF_SUCCESS;
    try {
        profilers = backends();
        for (const Backend *profiler : profilers)
            profiler->enter_range(function);
        body();
    } catch (...) {
        status = report_failure(function);
    }
    for (const Backend *profiler : profilers)
        profiler->leave_range();
    return status;
}

template <class T>
T &required(T *pointer, const char *name) {
    if (pointer == nullptr)
        fail(SHEAF_ERR_ARGUMENT, name, " is null");
    return *pointer;
}

inline int64_t not_negative(int64_t value, const char *name) {
    if (value < 0)
        fail(SHEAF_ERR_ARGUMENT, name, " is ", value, ", and must not be negative");
    return value;
}

inline bool flag(int value, const char *name) {
    if (value != 0 && value != 1)
        fail(SHEAF_ERR_ARGUMENT, name, " is ", value, ", and must be 0 or 1");
    return value == 1;
}

template <class T>
std::span<T> array(T *values, int64_t count, const char *name) {
    if (values == nullptr && count > 0)
        fail(SHEAF_ERR_ARGUMENT, name, " is null, but must hold ", count, " entries");
    return {values, static_cast<size_t>(count)};
}

// C lets an enum hold any int, so the argument is read as one.
template <class Enum>
Enum enumerator(const Enum &given, int last, const char *name) {
    int value = 0;
    static_assert(sizeof value == sizeof given);
    std::memcpy(&value, &given, sizeof value);
    if (value < 0 || value > last)
        fail(SHEAF_ERR_ARGUMENT, name, " is ", value, ", and must be from 0 to ", last);
    return static_cast<Enum>(value);
}

// Refuses a number that is not that of a GPU here.
Device &existing_gpu(int number);

// Null if this build lacks it.
Backend *backend_named(std::string_view name);

// For when there is no counted_backend().
const char *why_no_backend();

// Refuses a build without CUDA, and a machine without a GPU.
Backend &cuda_backend();

} // namespace sheaf::api
