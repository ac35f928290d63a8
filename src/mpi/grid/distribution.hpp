// A caller's submatrix, from ScaLAPACK's offsets and descriptor.
#pragma once

#include "mpi/grid/arguments.hpp"
#include "mpi/grid/cyclic_axis.hpp"

namespace sheaf::mpi {

// The processes of a grid's rows and of its columns, with no indices yet.
using Shape2d = std::array<CyclicAxis, 2>;

struct Distribution {
    std::array<CyclicAxis, 2> axes;
    int64_t leading = 1;
    int64_t offset = 0; // of this rank's first element, in elements

    [[nodiscard]] int64_t own_count(size_t side) const { return axes[side].count(axes[side].own); }
    [[nodiscard]] bool owns_any() const { return own_count(0) > 0 && own_count(1) > 0; }
};

// What the caller's function calls them.
struct MatrixNames {
    const char *buffer, *descriptor;
    std::array<const char *, 2> firsts;
};

struct Submatrix {
    const void *buffer;
    std::array<int64_t, 2> firsts; // from 1
    const int *descriptor;
    const MatrixNames *names;
};

// Of the whole matrix. It checks all of the descriptor but its leading dimension.
std::array<CyclicAxis, 2> axes_of(const Shape2d &grid, const int *descriptor, const char *name);

// Refuses what ScaLAPACK would, and lists what the ranks must agree on.
Distribution distribution_of(const Shape2d &grid, const Submatrix &given,
                             std::array<int64_t, 2> sizes, Arguments &arguments);

} // namespace sheaf::mpi
