// PETSc's star forest, as a peer of patterns. Only a build with --with-petsc has it.
#pragma once

#include <sheaf_mpi.h>

#include <functional>
#include <string>

namespace sheaf::bench {

// Within MPI_Init and MPI_Finalize. Its forests are on MPI_COMM_WORLD, and hold doubles.
class PetscPeer {
public:
    PetscPeer();
    PetscPeer(const PetscPeer &) = delete;
    PetscPeer &operator=(const PetscPeer &) = delete;
    ~PetscPeer();

    static std::string version();

    // Each copies the graph. The first sets up a forest and destroys it, and returns the
    // microseconds of the set-up.
    static std::function<double()> creation(const sheaf_graph &graph);
    static std::function<void()> call(const sheaf_graph &graph, bool reducing, double *roots,
                                      double *leaves);
};

} // namespace sheaf::bench
