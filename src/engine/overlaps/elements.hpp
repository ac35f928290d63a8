// Finds where any layouts overlap, by sorting their elements by target.
#pragma once

#include "backend/interface/target_table.hpp"

#include <optional>
#include <span>

namespace sheaf {

// The words of all targets' sources, which name a transfer by its place in the span. Nothing if
// there are too many, or if two elements share some of their bytes but not all. Each transfer does
// arithmetic, on elements without gaps, and its targets are known.
std::optional<std::vector<uint64_t>> sort_by_target(std::span<const Transfer *const> transfers);

} // namespace sheaf
