// What every C function does: check its arguments, and turn exceptions into a status.
#pragma once

#include "backend/interface/backend.hpp"
#include "support/error.hpp"

#include <sheaf.h>

#include <cstring>

namespace sheaf::api {

// Records the exception in flight as this thread's last error.
sheaf_status report_failure(const char *function) noexcept;

template <class Body>
sheaf_status guarded(const char *function, const Body &body) noexcept {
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

// A struct may be a later release's, and longer, if it asks for nothing that this one lacks.
template <class Struct>
const Struct &sized(const Struct *given, const char *name) {
    const size_t size = required(given, name).struct_size;
    constexpr size_t implausible = 4096;
    if (size < sizeof(Struct) || size > implausible)
        fail(SHEAF_ERR_ARGUMENT, name, "->struct_size is ", size,
             ", and must be the struct's sizeof, ", sizeof(Struct));
    for (size_t byte = sizeof(Struct); byte < size; ++byte)
        if (reinterpret_cast<const char *>(given)[byte] != 0)
            fail(SHEAF_ERR_UNSUPPORTED, name, " sets a member at byte ", byte,
                 " that this release does not have");
    return *given;
}

// The same for a struct that has grown. A caller of the release in which it had `first_size` gets
// zeros for the rest.
template <class Struct>
Struct grown(const Struct *given, size_t first_size, const char *name) {
    if (required(reinterpret_cast<const size_t *>(given), name) != first_size)
        return sized(given, name);
    Struct whole{};
    std::memcpy(&whole, given, first_size);
    return whole;
}

// An output struct of a later release keeps the members that this one lacks.
template <class Struct>
Struct &output(Struct *given, const char *name) {
    if (required(given, name).struct_size < sizeof(Struct))
        fail(SHEAF_ERR_ARGUMENT, name, "->struct_size is ", given->struct_size,
             ", and must be the struct's sizeof, ", sizeof(Struct));
    return *given;
}

// Lets `fill` make an output struct that has grown. A caller of the release in which it had
// `first_size` gets that much.
template <class Struct, class Fill>
void grown_output(Struct *given, size_t first_size, const char *name, const Fill &fill) {
    Struct whole{};
    whole.struct_size = required(reinterpret_cast<const size_t *>(given), name);
    if (whole.struct_size < first_size)
        output(&whole, name);
    fill(whole);
    std::memcpy(given, &whole, whole.struct_size < sizeof whole ? first_size : sizeof whole);
}

// Visits an array of sized structs, whose stride is the caller's sizeof, and blames the entry.
template <class Struct, class Visit>
void for_each_sized(const Struct *first, int64_t count, const char *name, const Visit &visit) {
    const auto *next = reinterpret_cast<const char *>(array(first, count, name).data());
    for (int64_t index = 0; index < count; ++index, next += first->struct_size)
        try {
            visit(reinterpret_cast<const Struct *>(next));
        } catch (const Failure &failure) {
            fail(failure.status(), name, '[', index, "]: ", failure.what());
        }
}

// Refuses a number that is not that of a GPU here.
Device &existing_gpu(int number);

// Refuses a build without it, and a machine without a GPU of its.
Backend &cuda_backend();

} // namespace sheaf::api
