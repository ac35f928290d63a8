// The stored form of a type. doc/format.md is its specification.
#pragma once

#include "layout/type.hpp"

#include <cstddef>

namespace sheaf {

std::vector<std::byte> serialize(const Type &type);

// Reads only as many of the `available` bytes as the header claims.
Type deserialize(const std::byte *bytes, int64_t available);

} // namespace sheaf
