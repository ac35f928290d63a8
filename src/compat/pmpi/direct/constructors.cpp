// A nonblocking collective cannot wait for its ranks to agree on their tags, so they do that when
// their communicator is made.
#include "compat/pmpi/exports.hpp"

namespace sheaf::pmpi {
namespace {

int construct(const char *name, auto mpi, auto... arguments) {
    return guarded(name, Culprit{}, [&] {
        const int code = mpi(arguments...);
        if (job != nullptr && code == MPI_SUCCESS)
            Communicator::prepare(*std::get<sizeof...(arguments) - 1>(std::tuple(arguments...)));
        poll_orphans();
        return code;
    });
}

} // namespace

SHEAF_DEFINE(Comm_dup, 2, construct)
SHEAF_DEFINE(Comm_dup_with_info, 3, construct)
SHEAF_DEFINE(Comm_create, 3, construct)
SHEAF_DEFINE(Comm_create_group, 4, construct)
SHEAF_DEFINE(Comm_split, 4, construct)
SHEAF_DEFINE(Comm_split_type, 5, construct)
SHEAF_DEFINE(Cart_create, 6, construct)
SHEAF_DEFINE(Cart_sub, 3, construct)
SHEAF_DEFINE(Graph_create, 6, construct)
SHEAF_DEFINE(Dist_graph_create, 9, construct)
SHEAF_DEFINE(Dist_graph_create_adjacent, 10, construct)

} // namespace sheaf::pmpi
