// Arithmetic on runs of elements.
#pragma once

#include "backend/host/move/isa.hpp"
#include "layout/kind.hpp"
#include "layout/walk.hpp"

#include <cstddef>

namespace sheaf::host {

// Combines consecutive elements from `source` into the rows, in order.
using CombineRows = void (*)(Isa isa, std::byte *target, const Rows &rows, const std::byte *source);

CombineRows combiner(Kind kind, sheaf_op op);

} // namespace sheaf::host
