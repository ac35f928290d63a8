// The loops that an application would write by hand.
#pragma once

#include "tools/bench/layouts.hpp"

namespace sheaf::bench {

void hand_loop(const Layout &layout, bool packing, std::byte *array, std::byte *packed);

// Gathers the listed items of 1 or 3 doubles, or else adds the packed ones to them.
void hand_list_loop(std::span<const int32_t> indices, int64_t width, bool gathering, double *array,
                    double *packed);

} // namespace sheaf::bench
