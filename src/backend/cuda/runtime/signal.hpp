// The kernel that raises and lowers flags. A stream's own writes could not follow a turn.
#pragma once

#include "backend/interface/flags.hpp"

#include <cstddef>

namespace sheaf::cuda {

// One thread does each.
struct Signals {
    static constexpr size_t most = 26; // the neighbours of a box
    Cancellation cancellation;
    Signal each[most];
};

// It takes Signals.
const void *signal_kernel();

} // namespace sheaf::cuda
