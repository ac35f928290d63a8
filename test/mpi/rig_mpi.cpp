// What the rig changes about the MPI. The linker sends the library's calls here.
#include "mpi/rig.hpp"

#include <dlfcn.h>
#include <mpi.h>

#include <cstdio>
#include <cstdlib>

using namespace sheaf::test;

namespace {

bool claims_cuda() {
    return mock().processor_access != rig().mpi_lies;
}

int own_node() {
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return node_of(rank);
}

#ifdef OPEN_MPI
// Over the mock it was built with CUDA, and its variable says whether that is on.
int query_cuda_support() {
    return 1;
}
#else
// As in MPICH 3.4.
int query_cuda_support() {
    std::abort();
}

int query_gpu_support(int type, int *supported) {
    *supported = type == 0 && claims_cuda() ? 1 : 0;
    return MPI_SUCCESS;
}
#endif

[[gnu::noinline]] void *mock_query(std::string_view name) {
    if (rig().mocked && name == "MPIX_Query_cuda_support")
        return reinterpret_cast<void *>(query_cuda_support);
#ifndef OPEN_MPI
    if (rig().mocked && name == "MPIX_GPU_query_support")
        return reinterpret_cast<void *>(query_gpu_support);
#endif
    return nullptr;
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
extern "C" {
void *__real_dlsym(void *library, const char *name);
decltype(PMPI_T_init_thread) __real_PMPI_T_init_thread;
decltype(PMPI_T_cvar_read) __real_PMPI_T_cvar_read;
decltype(PMPI_Comm_get_errhandler) __real_PMPI_Comm_get_errhandler;
decltype(PMPI_Get_processor_name) __real_PMPI_Get_processor_name;
decltype(PMPI_Comm_split_type) __real_PMPI_Comm_split_type;

// clang's sanitizers come here too, before they have started, but name no library.
#ifdef __clang__
[[clang::disable_sanitizer_instrumentation]]
#endif
void *__wrap_dlsym(void *library, const char *name) {
    void *const query =
        library != RTLD_NEXT && library != RTLD_DEFAULT ? mock_query(name) : nullptr;
    return query != nullptr ? query : __real_dlsym(library, name);
}

int __wrap_PMPI_T_init_thread(int required, int *provided) {
    ++rig().tool_sessions;
    return __real_PMPI_T_init_thread(required, provided);
}

int __wrap_PMPI_T_cvar_read(MPI_T_cvar_handle handle, void *value) {
    const int code = __real_PMPI_T_cvar_read(handle, value);
    if (rig().mocked)
        *static_cast<bool *>(value) = claims_cuda();
    return code;
}

int __wrap_PMPI_Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler *handler) {
    return rig().mpi_fails ? MPI_ERR_OTHER : __real_PMPI_Comm_get_errhandler(comm, handler);
}

// These two are all that the library knows of nodes.
int __wrap_PMPI_Get_processor_name(char *name, int *length) {
    if (rig().ranks_on_a_node == 0)
        return __real_PMPI_Get_processor_name(name, length);
    *length = std::snprintf(name, MPI_MAX_PROCESSOR_NAME, "node%d", own_node());
    return MPI_SUCCESS;
}

int __wrap_PMPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *node) {
    return rig().ranks_on_a_node == 0 ? __real_PMPI_Comm_split_type(comm, type, key, info, node)
                                      : PMPI_Comm_split(comm, own_node(), key, node);
}
}
// NOLINTEND(bugprone-reserved-identifier)
