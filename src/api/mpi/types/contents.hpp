// The arguments with which an MPI datatype was made, read in the order of its constructor.
#pragma once

#include "mpi/runtime.hpp"

#include <span>
#include <vector>

namespace sheaf::mpi {

class Contents {
public:
    explicit Contents(MPI_Datatype datatype);
    Contents(const Contents &) = delete;
    Contents &operator=(const Contents &) = delete;
    ~Contents();

    [[nodiscard]] int combiner() const { return combiner_; }
    [[nodiscard]] std::span<const MPI_Datatype> types() const { return types_; }

    // The next arguments of a sort. A large-count constructor keeps counts and addresses together.
    int64_t *integers(int64_t count = 1) { return integers_.take(count); }
    int64_t *counts(int64_t count = 1) { return (large_.any() ? large_ : integers_).take(count); }
    int64_t *addresses(int64_t count = 1) {
        return (large_.any() ? large_ : addresses_).take(count);
    }

private:
    struct Column {
        std::vector<int64_t> values;
        int64_t taken = 0;

        [[nodiscard]] bool any() const { return !values.empty(); }
        int64_t *take(int64_t count);
    };

    int combiner_ = MPI_COMBINER_NAMED;
    Column integers_, addresses_, large_;
    std::vector<MPI_Datatype> types_;
};

} // namespace sheaf::mpi
