// Who mirrors whom, as one rank needs to know it: a star forest.
#pragma once

#include "mpi/group.hpp"
#include "mpi/pattern/entries.hpp"

namespace sheaf::mpi {

// As sheaf_graph.
struct Graph {
    int64_t root_count = 0;
    std::span<const int32_t> owners;
    std::span<const int64_t> roots;
    const int64_t *leaves = nullptr;
};

class Forest {
public:
    // Collective. If `describe` throws on one rank, or a graph is bad, all fail.
    Forest(const Group &group, const std::function<Graph()> &describe);

    // The ranks that mirror this one or that it mirrors, perhaps itself, in ascending order.
    std::vector<int> peers;
    // A peer's leaves mirror these roots, and these leaves a peer's roots. Both ends list them in
    // one order, in which the leaves of a root follow the graph's.
    EntriesByPeer roots, leaves;

    // Of the leaves of each root, the last in the order of a reduce: where it lies among its peer's
    // entries, and the root.
    struct LastLeaves {
        EntriesByPeer positions, roots;
    };
    // Null if no root has two leaves.
    LastLeaves *last_leaves();

private:
    std::optional<std::optional<LastLeaves>> last_leaves_;
};

} // namespace sheaf::mpi
