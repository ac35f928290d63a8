// Finds where regular layouts overlap, without visiting their elements. Their strides are taken as
// the axes of one array, each layout becomes a few windows of it, and the windows' edges cut the
// array into cells.
#pragma once

#include "backend/interface/target_table.hpp"

#include <optional>
#include <span>

namespace sheaf {

// The cells of all targets, whose width is 1 and whose innermost axis counts bytes. Their members
// are in order, and name a transfer by its place in the span. Nothing if the layouts are irregular.
// No destination has index values or a `first`.
std::optional<std::vector<TargetTable::Cell>>
cut_into_cells(std::span<const Transfer *const> transfers);

} // namespace sheaf
