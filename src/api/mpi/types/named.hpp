// MPI's predefined datatypes, as kinds of element.
#pragma once

#include "layout/type.hpp"
#include "mpi/runtime.hpp"

namespace sheaf::mpi {

struct Elements {
    Kind kind;
    int64_t count;
};

// `size` is the MPI's own, since Fortran's compiler chose many of them.
Elements named_elements(MPI_Datatype datatype, int64_t size);

// Of MPI_Type_create_f90_integer, _real or _complex.
Elements f90_elements(int combiner, int64_t precision, int64_t size);

} // namespace sheaf::mpi
