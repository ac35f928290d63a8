// Structs that begin with `struct_size`. The caller's may be that of any release.
#pragma once

#include "api/boundary.hpp"

#include <array>

namespace sheaf::api {

// In ascending order. A struct that grows gains an entry here.
template <class Struct>
constexpr std::array released_sizes{sizeof(Struct)};
template <>
inline constexpr std::array released_sizes<sheaf_gemm>{offsetof(sheaf_gemm, input_type),
                                                       sizeof(sheaf_gemm)};
template <>
inline constexpr std::array released_sizes<sheaf_device_info>{
    offsetof(sheaf_device_info, why_no_code), sizeof(sheaf_device_info)};
template <>
inline constexpr std::array released_sizes<sheaf_setting_info>{
    offsetof(sheaf_setting_info, normalized), sizeof(sheaf_setting_info)};
template <>
inline constexpr std::array released_sizes<sheaf_indices>{offsetof(sheaf_indices, first),
                                                          sizeof(sheaf_indices)};
template <>
inline constexpr std::array released_sizes<sheaf_move>{offsetof(sheaf_move, transform),
                                                       sizeof(sheaf_move)};

template <class Struct>
size_t size_of_given(const Struct *given, const char *name) {
    return required(reinterpret_cast<const size_t *>(given), name);
}

template <class Struct>
[[noreturn]] void refuse_size(size_t size, const char *name) {
    fail(SHEAF_ERR_ARGUMENT, name, "->struct_size is ", size, ", and must be the struct's sizeof, ",
         sizeof(Struct));
}

// The bytes that both the caller's release and this one know.
template <class Struct>
size_t common_size(size_t size, const char *name) {
    size_t common = 0;
    for (const size_t released : released_sizes<Struct>)
        if (released <= size)
            common = released;
    if (common == 0)
        refuse_size<Struct>(size, name);
    return common;
}

// Members that the caller's release lacks are zero. Those that this one lacks must be.
template <class Struct>
Struct read_sized(const Struct *given, const char *name) {
    constexpr size_t implausible = 4096;
    const size_t size = size_of_given(given, name);
    if (size == sizeof(Struct))
        return *given;
    const size_t common = common_size<Struct>(size, name);
    if (size > implausible || (size < sizeof(Struct) && size != common))
        refuse_size<Struct>(size, name);
    for (size_t byte = common; byte < size; ++byte)
        if (reinterpret_cast<const char *>(given)[byte] != 0)
            fail(SHEAF_ERR_UNSUPPORTED, name, " sets a member at byte ", byte,
                 " that this release does not have");
    Struct whole{};
    std::memcpy(&whole, given, common);
    return whole;
}

// `fill` makes the whole struct, and the caller gets the members that both releases know.
template <class Struct, class Fill>
void write_sized(Struct *given, const char *name, const Fill &fill) {
    Struct whole{};
    whole.struct_size = size_of_given(given, name);
    const size_t common = common_size<Struct>(whole.struct_size, name);
    fill(whole);
    std::memcpy(given, &whole, common);
}

// Reads each of an array, whose stride is the caller's sizeof, and blames the entry.
template <class Struct, class Visit>
void for_each_sized(const Struct *first, int64_t count, const char *name, const char *entry_name,
                    const Visit &visit) {
    const auto *next = reinterpret_cast<const char *>(array(first, count, name).data());
    for (int64_t index = 0; index < count; ++index, next += size_of_given(first, name))
        try {
            visit(read_sized(reinterpret_cast<const Struct *>(next), entry_name));
        } catch (const Failure &failure) {
            fail(failure.status(), name, '[', index, "]: ", failure.what());
        }
}

} // namespace sheaf::api
