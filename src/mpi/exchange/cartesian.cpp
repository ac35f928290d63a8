#include "mpi/exchange/cartesian.hpp"

#include "support/portable.hpp"

#include <algorithm>
#include <set>

namespace sheaf::mpi {
namespace {

// Whether the ranks so far own all that this one's ghosts mirror on one side.
bool covered(const Cartesian &grid, const NeighbourParts &line, int sign) {
    const std::vector<AxisPart> &parts = sign < 0 ? line.below : line.above;
    Int128 missing = sign < 0 ? line.own.low : line.own.staggered + line.own.high;
    for (const AxisPart &part : parts)
        missing -= part.owned();
    return missing <= 0 || !grid.reaches(line.dimension, sign * (std::ssize(parts) + 1));
}

int neighbour_along(const Cartesian &grid, size_t dimension, int sign) {
    std::vector<int64_t> distances(grid.ndims());
    distances[dimension] = sign;
    return grid.rank_at(distances);
}

} // namespace

Cartesian::Cartesian(MPI_Comm comm) {
    int topology = MPI_UNDEFINED, ndims = 0;
    check(PMPI_Topo_test(comm, &topology), "MPI_Topo_test");
    if (topology != MPI_CART)
        fail(SHEAF_ERR_ARGUMENT, "comm is not Cartesian: make it with MPI_Cart_create");
    check(PMPI_Cartdim_get(comm, &ndims), "MPI_Cartdim_get");
    dims_ = periodic_ = coordinates_ = std::vector<int>(static_cast<size_t>(ndims));
    if (ndims > 0)
        check(PMPI_Cart_get(comm, ndims, dims_.data(), periodic_.data(), coordinates_.data()),
              "MPI_Cart_get");
}

bool Cartesian::reaches(size_t dimension, int64_t distance) const {
    const int64_t at = coordinates_[dimension] + distance;
    return periodic_[dimension] != 0 || (at >= 0 && at < dims_[dimension]);
}

// The standard numbers a grid's ranks in row-major order.
int Cartesian::rank_at(std::span<const int64_t> distances) const {
    int64_t rank = 0;
    for (size_t d = 0; d < dims_.size(); ++d)
        rank =
            rank * dims_[d] + ((coordinates_[d] + distances[d]) % dims_[d] + dims_[d]) % dims_[d];
    return static_cast<int>(rank);
}

const AxisPart &NeighbourParts::at(int64_t distance) const {
    return distance == 0
               ? own
               : (distance < 0 ? below : above).at(static_cast<size_t>(std::abs(distance) - 1));
}

// In each round a rank tells its next neighbours the farthest parts that it knows on both sides.
// One round is enough unless ghosts are wider than an interior.
void learn_neighbours(const Group &group, const Cartesian &grid, std::span<NeighbourParts> lines) {
    std::set<int> distinct;
    for (size_t d = 0; d < grid.ndims(); ++d)
        for (const int sign : {-1, 1})
            if (grid.reaches(d, sign))
                distinct.insert(neighbour_along(grid, d, sign));
    const std::vector<int> peers(distinct.begin(), distinct.end());

    enum : uint8_t { done, farther, endless };
    constexpr int64_t most_wraps = 1024; // ranks beyond a whole turn round a periodic dimension
    for (int64_t distance = 1, state = farther; state != done; ++distance) {
        std::vector<AxisPart> mine;
        for (const NeighbourParts &line : lines)
            for (const std::vector<AxisPart> *parts : {&line.below, &line.above})
                mine.push_back(parts->empty() ? line.own : parts->back());
        const std::vector<AxisPart> theirs = group.share<AxisPart>(peers, mine);
        const auto heard = [&](size_t dimension, int sign, size_t index) {
            const auto peer =
                std::ranges::find(peers, neighbour_along(grid, dimension, sign)) - peers.begin();
            return theirs[static_cast<size_t>(peer) * mine.size() + index];
        };
        state = done;
        for (size_t index = 0; NeighbourParts &line : lines)
            for (const int sign : {-1, 1}) {
                if (grid.reaches(line.dimension, sign * distance))
                    (sign < 0 ? line.below : line.above)
                        .push_back(heard(line.dimension, sign, index));
                for (size_t other = 0; distance == 1 && other < grid.ndims(); ++other)
                    if (other != line.dimension && grid.reaches(other, sign))
                        line.beside.emplace_back(other, heard(other, sign, index));
                if (!covered(grid, line, sign))
                    state = std::max<int64_t>(
                        state, distance < grid.ranks_along(line.dimension) + most_wraps ? farther
                                                                                        : endless);
                ++index;
            }
        group.take_largest({&state, 1});
        if (state == endless)
            fail(SHEAF_ERR_ARGUMENT,
                 "a field has too few cells along a periodic dimension: its ghosts are not filled "
                 "after ",
                 distance, " ranks");
    }
}

} // namespace sheaf::mpi
