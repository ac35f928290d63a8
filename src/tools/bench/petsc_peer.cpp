#include "tools/bench/petsc_peer.hpp"

#include "tools/bench/report.hpp"

#include <petscsf.h>

#include <memory>
#include <stdexcept>

namespace sheaf::bench {
namespace {

void check_petsc(PetscErrorCode code) {
    if (code != 0)
        throw std::runtime_error("PETSc failed with code " + std::to_string(code));
}

struct PetscGraph {
    PetscInt root_count;
    std::vector<PetscInt> leaves;
    std::vector<PetscSFNode> remote;

    explicit PetscGraph(const sheaf_graph &graph)
        : root_count(static_cast<PetscInt>(graph.root_count)) {
        for (int64_t leaf = 0; leaf < graph.leaf_count; ++leaf) {
            remote.push_back({graph.owners[leaf], static_cast<PetscInt>(graph.roots[leaf])});
            if (graph.leaves != nullptr)
                leaves.push_back(static_cast<PetscInt>(graph.leaves[leaf]));
        }
    }

    std::shared_ptr<std::remove_pointer_t<PetscSF>> set_up() {
        PetscSF forest = nullptr;
        check_petsc(PetscSFCreate(PETSC_COMM_WORLD, &forest));
        const std::shared_ptr<std::remove_pointer_t<PetscSF>> owner(
            forest, [](PetscSF done) { PetscSFDestroy(&done); });
        check_petsc(PetscSFSetGraph(forest, root_count, static_cast<PetscInt>(remote.size()),
                                    leaves.empty() ? nullptr : leaves.data(), PETSC_COPY_VALUES,
                                    remote.data(), PETSC_COPY_VALUES));
        check_petsc(PetscSFSetUp(forest));
        return owner;
    }
};

MPI_Comm petsc_duplicate = MPI_COMM_NULL;

} // namespace

// A program with other PETSc objects has this duplicate already, and its forests do not pay for it.
PetscPeer::PetscPeer() {
    check_petsc(PetscInitializeNoArguments());
    check_petsc(PetscCommDuplicate(PETSC_COMM_WORLD, &petsc_duplicate, nullptr));
}

PetscPeer::~PetscPeer() {
    PetscCommDestroy(&petsc_duplicate);
    PetscFinalize();
}

std::string PetscPeer::version() {
    std::array<char, 128> text{};
    check_petsc(PetscGetVersion(text.data(), text.size()));
    return text.data();
}

std::function<double()> PetscPeer::creation(const sheaf_graph &graph) {
    return [given = PetscGraph(graph)]() mutable {
        std::shared_ptr<void> forest;
        return time_once([&] { forest = given.set_up(); }, 1);
    };
}

std::function<void()> PetscPeer::call(const sheaf_graph &graph, bool reducing, double *roots,
                                      double *leaves) {
    return [=, forest = PetscGraph(graph).set_up()] {
        if (reducing) {
            check_petsc(PetscSFReduceBegin(forest.get(), MPI_DOUBLE, leaves, roots, MPI_SUM));
            check_petsc(PetscSFReduceEnd(forest.get(), MPI_DOUBLE, leaves, roots, MPI_SUM));
        } else {
            check_petsc(PetscSFBcastBegin(forest.get(), MPI_DOUBLE, roots, leaves, MPI_REPLACE));
            check_petsc(PetscSFBcastEnd(forest.get(), MPI_DOUBLE, roots, leaves, MPI_REPLACE));
        }
    };
}

} // namespace sheaf::bench
