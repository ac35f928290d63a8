// A rank's place in a Cartesian communicator, and the parts of fields that its neighbours hold.
#pragma once

#include "mpi/group.hpp"

namespace sheaf::mpi {

class Cartesian {
public:
    explicit Cartesian(MPI_Comm comm);

    [[nodiscard]] size_t ndims() const { return dims_.size(); }
    [[nodiscard]] int ranks_along(size_t dimension) const { return dims_[dimension]; }
    // Whether the grid goes on so far from this rank.
    [[nodiscard]] bool reaches(size_t dimension, int64_t distance) const;
    // The rank so far along each dimension, all of which it reaches.
    [[nodiscard]] int rank_at(std::span<const int64_t> distances) const;

private:
    std::vector<int> dims_, periodic_, coordinates_;
};

// One rank's part of a field along one axis. Its interior is `cells` planes, and one more if it is
// staggered. That one belongs to the next rank, if there is any.
struct AxisPart {
    int64_t cells = 0, low = 0, high = 0;
    int32_t staggered = 0;
    int32_t owns_last_plane = 0;

    [[nodiscard]] int64_t interior() const { return cells + staggered; }
    [[nodiscard]] int64_t owned() const { return cells + owns_last_plane; }
};

// The parts of one field along one dimension of the grid, as far as any rank's ghosts reach.
struct NeighbourParts {
    size_t dimension;
    AxisPart own;
    std::vector<AxisPart> below{}, above{}; // the nearest first
    // The parts along this dimension of the next ranks along each other one.
    std::vector<std::pair<size_t, AxisPart>> beside{};

    [[nodiscard]] const AxisPart &at(int64_t distance) const;
};

// Collective: fills in each line's neighbours. All ranks have the same lines.
void learn_neighbours(const Group &group, const Cartesian &grid, std::span<NeighbourParts> lines);

} // namespace sheaf::mpi
