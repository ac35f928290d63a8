// Reductions on the GPU, among the ranks of one node. Each function returns whether the call's
// schedule now does the work, which is the same on all ranks.
#pragma once

#include "compat/pmpi/call.hpp"

namespace sheaf::pmpi {

struct Reduction {
    const void *out; // may be MPI_IN_PLACE
    const void *in;
    int64_t count; // of the whole input
    MPI_Datatype datatype;
    MPI_Op op;
};

bool reduce_directly(Call &call, const Reduction &given, int root);
bool reduce_all_directly(Call &call, const Reduction &given);
bool scan_directly(Call &call, const Reduction &given, bool inclusive);
// Without `counts`, the shares are equal.
bool reduce_scatter_directly(Call &call, const Reduction &given,
                             const std::optional<Numbers> &counts);

// This one does the work at once.
bool reduce_locally(const Reduction &given);

} // namespace sheaf::pmpi
