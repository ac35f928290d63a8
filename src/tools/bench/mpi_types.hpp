// The layouts as MPI's datatypes.
#pragma once

#include "tools/bench/layouts.hpp"

#include <mpi.h>

#include <memory>

namespace sheaf::bench {

inline void check_mpi(int code) {
    if (code != MPI_SUCCESS)
        throw std::runtime_error("MPI failed with code " + std::to_string(code));
}

using Datatype = std::shared_ptr<MPI_Datatype>;

// It is committed.
Datatype datatype_of(const Recipe &recipe);

} // namespace sheaf::bench
