// The messages that fill the ghost cells of arrays on a Cartesian grid.
#pragma once

#include "mpi/exchange/cartesian.hpp"
#include "mpi/exchange/exchange.hpp"

namespace sheaf::mpi {

class Halo {
public:
    Halo(MPI_Comm cartesian, sheaf_order order, int flags);

    void add(const sheaf_field &field, const Type &cell, Kind wire);
    // Collective, once all fields are added.
    void meet_neighbours(const Group &group);
    [[nodiscard]] Description description() const;

private:
    // Where some ghosts lie, along each dimension of the grid: -1 before the interior, 0 within it,
    // or 1 after it.
    using Sides = std::vector<int>;

    struct FieldAxis {
        int dimension; // of the grid, or -1
        int64_t stride;
        AxisPart part;
    };

    struct Field {
        Message cell;                // one, at the array's start
        std::vector<FieldAxis> axes; // the fastest last
        std::vector<Sides> regions;  // the place of one is its tag
    };

    [[nodiscard]] std::vector<FieldAxis> axes_of(const sheaf_field &field, const Type &cell) const;
    [[nodiscard]] std::vector<Sides> regions_of(const sheaf_field &field,
                                                std::span<const FieldAxis> axes) const;
    void add_messages(size_t field, size_t region, bool of_ghosts,
                      std::vector<Message> &messages) const;

    Cartesian grid_;
    sheaf_order order_;
    bool corners_, reverse_;
    std::vector<Field> fields_;
    std::vector<NeighbourParts> lines_; // of each field, one for each dimension
};

} // namespace sheaf::mpi
