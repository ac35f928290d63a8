// Puts transfers that may meet one target into successive launches.
#pragma once

#include "backend/interface/transfer.hpp"

#include <span>

namespace sheaf {

struct Span {
    uintptr_t begin, end;
};

// From the lowest to the highest byte that the side might touch.
Span hull_of(const Side &side);

// A wave for each transfer. Those of one wave may run in any order, once earlier waves are done.
std::vector<size_t> assign_waves(std::span<const Transfer *const> transfers);

} // namespace sheaf
