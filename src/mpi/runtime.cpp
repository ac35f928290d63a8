#include "mpi/runtime.hpp"

#include <config.h>

#include <dlfcn.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>

namespace sheaf::mpi {
namespace {

const char *family(int abi) {
    constexpr std::array names{"an unknown MPI", "MPICH", "Open MPI", "the standard MPI ABI"};
    return names[abi > 0 && abi < std::ssize(names) ? static_cast<size_t>(abi) : 0];
}

// Its first words. Like the next call, this one takes no handle and needs no MPI_Init.
std::string library_version() {
    std::string version(1 << 16, '\0'); // another MPI's limit may be larger
    int length = 0;
    if (PMPI_Get_library_version(version.data(), &length) != MPI_SUCCESS)
        return "an MPI that does not tell its version";
    version.resize(version.find_first_of(std::string_view(",\n\0", 3)));
    return version;
}

// Unknown before MPI 5. From then on, a library with handles of its own answers -1.
std::optional<bool> has_standard_abi() {
    const auto query =
        reinterpret_cast<int (*)(int *, int *)>(dlsym(RTLD_DEFAULT, "PMPI_Abi_get_version"));
    int major = 0, minor = 0;
    if (query == nullptr || query(&major, &minor) != MPI_SUCCESS)
        return std::nullopt;
    return major > 0;
}

// The loader may have bound MPI's names to another MPI's library. Empty if it has not.
std::string foreign_library() {
    const std::string version = library_version();
    if (const auto standard = has_standard_abi(); standard && *standard != (SHEAF_MPI_ABI == 3))
        return version + (*standard ? ", with the standard ABI" : ", without the standard ABI");
    const bool like_mpich =
        std::ranges::any_of(std::array{"MPICH", "MVAPICH", "Intel(R) MPI"}, [&](const char *mpi) {
            return version.find(mpi) != std::string::npos;
        });
    const bool open_mpi = version.starts_with("Open MPI");
    const bool foreign = (open_mpi && SHEAF_MPI_ABI == 1) || (like_mpich && SHEAF_MPI_ABI == 2);
    return foreign ? version : "";
}

// Threads share a communicator's handler, so the last one to leave puts it back.
struct Replaced {
    struct Handler {
        MPI_Errhandler original;
        int users;
    };

    std::mutex mutex;
    std::map<MPI_Comm, Handler> handlers;
};

Replaced &replaced() {
    static auto *const once = new Replaced;
    return *once;
}

} // namespace

void fail_with(int code, const char *call) {
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    if (PMPI_Error_string(code, text.data(), &length) != MPI_SUCCESS)
        fail(SHEAF_ERR_MPI, call, " failed with code ", code);
    fail(SHEAF_ERR_MPI, call, " failed: ", text.data());
}

void require_abi(int abi) {
    if (abi != SHEAF_MPI_ABI)
        fail(SHEAF_ERR_MPI, "the program was compiled for ", family(abi),
             ", but sheaf was built with " SHEAF_MPI_NAME ". Build both with one MPI");
}

void require_running() {
    static const auto *const foreign = new std::string(foreign_library());
    if (!foreign->empty())
        fail(SHEAF_ERR_MPI, "the program runs on ", *foreign,
             ", but sheaf was built with " SHEAF_MPI_NAME ". Build both with one MPI");
    int started = 0, level = 0, main_thread = 1;
    check(PMPI_Initialized(&started), "MPI_Initialized");
    if (finalized()) // first, since MPICH 3.4 then says that it is not initialized
        fail(SHEAF_ERR_MPI, "MPI_Finalize has been called");
    if (started == 0)
        fail(SHEAF_ERR_MPI, "MPI_Init has not been called");
    check(PMPI_Query_thread(&level), "MPI_Query_thread");
    if (level < MPI_THREAD_SERIALIZED)
        check(PMPI_Is_thread_main(&main_thread), "MPI_Is_thread_main");
    if (main_thread == 0)
        fail(SHEAF_ERR_MPI, "a call from another thread than MPI's main one needs "
                            "MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE");
}

bool runs_on_open_mpi() {
    if constexpr (SHEAF_MPI_ABI != 3)
        return SHEAF_MPI_ABI == 2;
    static const bool open_mpi = library_version().starts_with("Open MPI");
    return open_mpi;
}

bool any_thread_may_call() {
    int level = 0;
    check(PMPI_Query_thread(&level), "MPI_Query_thread");
    return level == MPI_THREAD_MULTIPLE;
}

bool finalized() noexcept {
    int over = 0;
    return PMPI_Finalized(&over) != MPI_SUCCESS || over != 0;
}

ErrorsReturn::One::One(MPI_Comm comm) : comm_(comm) {
    const std::scoped_lock lock(replaced().mutex);
    Replaced::Handler &handler = replaced().handlers[comm];
    if (handler.users == 0) {
        check(PMPI_Comm_get_errhandler(comm, &handler.original), "MPI_Comm_get_errhandler");
        check(PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
    }
    ++handler.users;
}

ErrorsReturn::One::~One() {
    const std::scoped_lock lock(replaced().mutex);
    const auto found = replaced().handlers.find(comm_);
    if (--found->second.users > 0)
        return;
    if (PMPI_Comm_set_errhandler(comm_, found->second.original) == MPI_SUCCESS)
        (void)PMPI_Errhandler_free(&found->second.original); // a failure only leaks a reference
    replaced().handlers.erase(found);
}

} // namespace sheaf::mpi
