// Finds the owners of global ids, through a directory that is spread over the ranks.
#pragma once

#include "mpi/pattern/forest.hpp"

namespace sheaf::mpi {

// As sheaf_ids.
struct GlobalIds {
    std::span<const int64_t> owned, needed;
    const int64_t *roots = nullptr, *leaves = nullptr;
};

// Collective. If `describe` throws on one rank, or an id has no owner or several, all fail.
Forest forest_from_ids(const Group &group, const std::function<GlobalIds()> &describe);

} // namespace sheaf::mpi
