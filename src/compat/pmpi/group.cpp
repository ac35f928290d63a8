#include "compat/pmpi/group.hpp"

#include "compat/pmpi/errors.hpp"

#include <algorithm>
#include <array>
#include <climits>

namespace sheaf::pmpi {
namespace {

// The first question about a communicator, which may be none. Once the program's own handler has
// seen the error, MPICH 4.3 and 5.0 return MPI_SUCCESS and no answer.
int first_answer(int (*ask)(MPI_Comm, int *), MPI_Comm comm) {
    int answer = INT_MIN;
    check_mpi(ask(comm, &answer));
    check_mpi(answer != INT_MIN ? MPI_SUCCESS : MPI_ERR_COMM);
    return answer;
}

} // namespace

Group::Group(MPI_Comm comm) {
    inter = first_answer(PMPI_Comm_test_inter, comm) != 0;
    check_mpi(PMPI_Comm_rank(comm, &rank));
    check_mpi(PMPI_Comm_size(comm, &size));
    peers.count = size;
    if (inter)
        check_mpi(PMPI_Comm_remote_size(comm, &peers.count));
}

Neighbours::Neighbours(MPI_Comm comm) {
    const int topology = first_answer(PMPI_Topo_test, comm);
    if (topology == MPI_CART) {
        int dimensions = 0;
        check_mpi(PMPI_Cartdim_get(comm, &dimensions));
        for (int dimension = 0; dimension < dimensions; ++dimension) {
            int low = 0, high = 0;
            check_mpi(PMPI_Cart_shift(comm, dimension, 1, &low, &high));
            sources.ranks.insert(sources.ranks.end(), {low, high});
        }
        sources.count = 2 * dimensions;
        destinations = sources;
    } else if (topology == MPI_GRAPH) {
        const int rank = Group(comm).rank;
        check_mpi(PMPI_Graph_neighbors_count(comm, rank, &sources.count));
        sources.ranks.resize(static_cast<size_t>(sources.count));
        if (sources.count > 0)
            check_mpi(PMPI_Graph_neighbors(comm, rank, sources.count, sources.ranks.data()));
        destinations = sources;
    } else if (topology == MPI_DIST_GRAPH) {
        int weighted = 0;
        check_mpi(
            PMPI_Dist_graph_neighbors_count(comm, &sources.count, &destinations.count, &weighted));
        // MPICH lets a program list MPI_PROC_NULL. One spare entry keeps an array from being null.
        const auto in = static_cast<size_t>(sources.count),
                   out = static_cast<size_t>(destinations.count);
        std::vector<int> ranks(in + out + 1), weights(ranks.size());
        check_mpi(PMPI_Dist_graph_neighbors(comm, sources.count, ranks.data(), weights.data(),
                                            destinations.count, &ranks[in], &weights[in]));
        for (size_t index = 0; index < in + out; ++index)
            (index < in ? sources : destinations).ranks.push_back(ranks[index]);
    }
}

bool Neighbours::repeat() const {
    return std::ranges::any_of(std::array{sources.ranks, destinations.ranks},
                               [](std::vector<int> ranks) {
                                   std::erase(ranks, MPI_PROC_NULL);
                                   std::ranges::sort(ranks);
                                   return std::ranges::adjacent_find(ranks) != ranks.end();
                               });
}

} // namespace sheaf::pmpi
