// Orders the transfers of a plan where arithmetic meets one target in several of them.
#pragma once

#include "backend/interface/transfer.hpp"

#include <span>

namespace sheaf {

// A wave for each transfer. Those of one wave may run in any order, once earlier waves are done.
std::vector<size_t> assign_waves(std::span<const Transfer> transfers);

} // namespace sheaf
