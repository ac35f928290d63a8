// Whether the MPI takes device pointers. Any doubt means no, which only costs staging.
#include "mpi/runtime.hpp"

#include "backend/interface/device.hpp"
#include "support/settings.hpp"

#include <dlfcn.h>

#include <cstdint>

namespace sheaf::mpi {
namespace {

// Open MPI 4 answers the query for its build, whatever this variable says. No other MPI may be
// asked this way: MPICH's MPI_T_finalize frees settings that its collectives still read.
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

// The MPI of the run may have a query though that of the build did not. The search begins in the
// MPI's own library, since the interposer defines the queries too, and says yes.
template <class Function>
Function *extension(const char *name) {
    Dl_info mpi{};
    const std::unique_ptr<void, int (*)(void *)> library(
        dladdr(reinterpret_cast<void *>(PMPI_Get_version), &mpi) != 0
            ? dlopen(mpi.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
            : nullptr,
        dlclose);
    return reinterpret_cast<Function *>(dlsym(library ? library.get() : RTLD_DEFAULT, name));
}

bool mpi_says_so() {
    // First, because MPICH 3.4, from which Cray's derives, aborts in the other query.
    if (auto *const query = extension<int(int, int *)>("MPIX_GPU_query_support")) {
        constexpr int cuda = 0; // MPIX_GPU_SUPPORT_CUDA
        const ErrorsReturn errors;
        int supported = 0;
        return query(cuda, &supported) == MPI_SUCCESS && supported != 0;
    }
    auto *const query = extension<int()>("MPIX_Query_cuda_support");
    return query != nullptr && query() != 0 && !(runs_on_open_mpi() && switched_off());
}

} // namespace

bool cuda_aware() {
    static const bool aware = settings().cuda_aware ? *settings().cuda_aware : mpi_says_so();
    return aware;
}

bool mpi_takes_memory_of(const Device &device) {
    return device.capabilities.flat_addresses && settings().transport != TransportChoice::staged &&
           cuda_aware();
}

} // namespace sheaf::mpi
