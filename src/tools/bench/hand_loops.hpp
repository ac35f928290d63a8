// The loops that an application would write by hand.
#pragma once

#include "tools/bench/layouts.hpp"

namespace sheaf::bench {

void hand_loop(const Layout &layout, bool packing, std::byte *array, std::byte *packed);

} // namespace sheaf::bench
