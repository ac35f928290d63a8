// The messages that fill the ghost cells of arrays on a Cartesian grid.
#pragma once

#include "mpi/exchange/exchange.hpp"

namespace sheaf::mpi {

class Halo {
public:
    Halo(MPI_Comm cartesian, sheaf_order order, int flags);

    void add(const sheaf_field &field, const Type &cell, Kind wire);
    [[nodiscard]] Description description() && { return std::move(description_); }

private:
    using Step = std::vector<int>; // -1, 0 or 1 along each axis

    [[nodiscard]] int neighbour(const Step &step, int sign) const;

    sheaf_order order_;
    bool reverse_;
    std::vector<int> dims_, periodic_, coordinates_;
    std::vector<Step> steps_; // the place of one is its tag
    Description description_;
};

} // namespace sheaf::mpi
