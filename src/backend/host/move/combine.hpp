// Arithmetic on runs of elements.
#pragma once

#include "backend/host/move/isa.hpp"
#include "backend/host/move/listed.hpp"

#include <cstddef>

namespace sheaf::host {

// Combines consecutive elements from `source` into the rows, in order.
using CombineRows = void (*)(Isa isa, std::byte *target, const Rows &rows, const std::byte *source);

CombineRows combiner(Kind kind, sheaf_op op);

// The same for runs that are too short for vectors.
using CombineRuns = void (*)(const Runs &runs, const std::byte *source);

CombineRuns short_run_combiner(Kind kind, sheaf_op op);

} // namespace sheaf::host
