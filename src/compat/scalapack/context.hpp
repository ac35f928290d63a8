// What sheaf keeps for a BLACS context, until that is released.
#pragma once

#include <sheaf_mpi.hpp>

#include <optional>

namespace sheaf::scalapack {

class Context {
public:
    // Collective over the context, the first time. Null if this rank is not in such a context.
    static Context *of(int number);

    [[nodiscard]] sheaf_grid grid() const { return grid_; }
    [[nodiscard]] int rows() const { return rows_; }
    [[nodiscard]] int columns() const { return columns_; }

    // Collective.
    [[nodiscard]] bool on_any_rank(bool holds) const;

    // On this rank's GPU, or null if it has none. The first call starts CUDA.
    sheaf_queue gpu_queue();

private:
    Context(MPI_Comm comm, int rows, int columns, int row, int column);

    MPI_Comm comm_; // the BLACS's own
    int rows_, columns_;
    int rank_on_node_ = 0;
    Grid grid_;
    std::optional<Queue> queue_;
};

} // namespace sheaf::scalapack
