// Whether the MPI takes device pointers. Any doubt means no, which only costs staging.
#include "mpi/runtime.hpp"

#include <dlfcn.h>

#include <cstdint>

namespace sheaf::mpi {
namespace {

// Open MPI 4 answers the query for its build, whatever this variable says.
bool switched_off() {
    int level = 0, provided = 0, index = 0, count = 0;
    check(PMPI_Query_thread(&level), "MPI_Query_thread");
    if (PMPI_T_init_thread(level, &provided) != MPI_SUCCESS)
        return true;
    int64_t value = 1; // wide enough for a bool or an int
    if (PMPI_T_cvar_get_index("opal_cuda_support", &index) == MPI_SUCCESS) {
        MPI_T_cvar_handle handle{};
        value = 0;
        if (PMPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) != MPI_SUCCESS ||
            PMPI_T_cvar_read(handle, &value) != MPI_SUCCESS ||
            PMPI_T_cvar_handle_free(&handle) != MPI_SUCCESS)
            value = 0;
    }
    return PMPI_T_finalize() != MPI_SUCCESS || value == 0;
}

} // namespace

bool cuda_aware() {
    static const bool aware = [] {
        // The MPI of the run may have it though that of the build did not.
        const auto query =
            reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
        return query != nullptr && query() != 0 && !switched_off();
    }();
    return aware;
}

} // namespace sheaf::mpi
