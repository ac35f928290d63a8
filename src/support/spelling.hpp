// Values and names as people type them. Nothing here depends on the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sheaf {

// In lower case, with hyphens for underscores, and without the blanks and quotes around it.
std::string normalized(std::string_view text);

// The next three take normalized text.
std::optional<bool> yes_or_no(std::string_view text);

// Such as 4096, 64k, 1.5g or 2 gib. All units are powers of 1024, and part of a byte is dropped.
std::optional<int64_t> size_in_bytes(std::string_view text);

// Such as 30, 2.5s, 500 ms or 10min. A number alone counts seconds.
std::optional<int64_t> time_in_nanoseconds(std::string_view text);

// How many letters must be added, removed or changed to turn one into the other.
size_t edit_distance(std::string_view one, std::string_view other);

} // namespace sheaf
