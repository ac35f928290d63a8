// One dimension of a block-cyclic distribution, whose last block is short. The normal form holds
// that as a sequence: the whole blocks, and then the rest.
#pragma once

#include "layout/nest.hpp"

#include <optional>

namespace sheaf {

// Item i lies at i / block * period + i % block * stride.
struct Cyclic {
    bool in_bytes; // the items are bytes, and `item` is unused
    Nest item;
    int64_t count, block; // block < count
    int64_t stride, period;
};

std::optional<Cyclic> as_cyclic(const Node &node);

} // namespace sheaf
