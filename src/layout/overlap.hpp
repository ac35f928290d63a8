// Whether a layout touches a byte twice, which decides if arithmetic on it may run in any order.
#pragma once

#include "layout/node.hpp"

namespace sheaf {

// Exact unless the layout has too many runs to list, and then true.
bool may_overlap(const Strip &strip);

} // namespace sheaf
