// What the interposer asks the dynamic loader.
#pragma once

#include <dlfcn.h>

#include <string>

namespace sheaf::pmpi {

// The definition that the interposer's own hides: another tool's, or the MPI's.
template <class Function>
Function *next_definition(const char *name, Function *otherwise) {
    void *const next = dlsym(RTLD_NEXT, name);
    return next != nullptr ? reinterpret_cast<Function *>(next) : otherwise;
}

// Whether the program's calls of that function come to the interposer.
bool is_interposed(const char *name);

// Whether the code at this address is part of an MPI's Fortran bindings.
bool in_fortran_binding(const void *address);

// The first line of the version of the MPI that the code at this address was linked with. It is
// empty if the loader does not know.
std::string version_of_mpi_for(const void *address);

} // namespace sheaf::pmpi
