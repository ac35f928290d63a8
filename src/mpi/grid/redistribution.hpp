// Copies a matrix into another block-cyclic layout: one step, or more if the workspace is too
// small.
#pragma once

#include "mpi/grid/grid.hpp"
#include "mpi/grid/traffic.hpp"

namespace sheaf::mpi {

struct RedistributionShape {
    Kind kind;
    Distribution from, to;
    bool transposed, conjugated;
};

class Redistribution final : public Schedule {
public:
    // No size is 0.
    Redistribution(const RedistributionShape &shape, int rank);

    Needs measure() override;
    bool narrow() override;
    void complete() override;

    // The pointers are to this rank's first elements.
    void run(const std::byte *from, std::byte *to, Run &run) const;

private:
    void conjugate(std::byte *to, const Run &run) const;

    RedistributionShape shape_;
    int rank_;
    // Both are the target's, but in the order of the source's rows and columns.
    std::array<Partition, 2> partitions_;
    Pair strides_;
    std::unique_ptr<Traffic> traffic_;
};

} // namespace sheaf::mpi
