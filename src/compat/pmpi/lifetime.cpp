// MPI_Init and MPI_Finalize.
#include "compat/pmpi/lifetime.hpp"

#include "compat/pmpi/requests.hpp"
#include "compat/pmpi/settings.hpp"
#include "compat/pmpi/signatures.hpp"
#include "compat/pmpi/summary.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace sheaf::pmpi {
namespace {

// No error handler can be trusted with this, since the handles are another MPI's.
[[noreturn]] void refuse_other_mpi(const std::string &cause) {
    (void)std::fprintf(stderr, "libsheaf_pmpi: %s\n", cause.c_str());
    std::_Exit(EXIT_FAILURE);
}

// An MPI that is none of these may be a vendor's build of either.
bool is_of_other_family(const std::string &version) {
    const auto names = [&](const char *mpi) { return version.find(mpi) != std::string::npos; };
    return SHEAF_MPI_ABI == 1
               ? names("Open MPI")
               : SHEAF_MPI_ABI == 2 && (names("MPICH") || names("MVAPICH") || names("Intel"));
}

// A header that another definition received would pass for the data.
bool sees_all_messages() {
    return std::ranges::all_of(std::array{"MPI_Send", "MPI_Isend", "MPI_Recv", "MPI_Irecv",
                                          "MPI_Sendrecv", "MPI_Probe", "MPI_Iprobe", "MPI_Wait",
                                          "MPI_Waitall", "MPI_Waitany", "MPI_Test", "MPI_Start"},
                               is_interposed);
}

int finish_all() {
    return guarded("MPI_Finalize", Culprit{}, [] {
        finish_orphans(true);
        finish_job();
        print_summary();
        return MPI_SUCCESS;
    });
}

// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, the oldest last. The program's
// callbacks may still communicate, so the interposer ends in the oldest.
bool finishes_by_attribute = false;

const char *built_mpi() {
    const char *name = nullptr;
    check(sheaf_build_info(SHEAF_BUILD_MPI, &name));
    return name;
}

void start_interposer() {
    // sheaf reads all its settings at once, and a program may still set some after MPI_Init.
    if (constexpr const char *promise = "SHEAF_PMPI_ALL_RANKS";
        std::getenv(promise) != nullptr && is_on(promise)) {
        int aware = 0;
        (void)settings(); // so that a bad one is not taken for the wrong MPI
        if (sheaf_mpi_is_cuda_aware(&aware) != SHEAF_SUCCESS)
            refuse_other_mpi(sheaf_last_error());
        // A CUDA-aware MPI has IPC of its own.
        start_job(aware == 0 && !settings().through_host && sees_all_messages());
    }
    const auto finish = [](MPI_Comm, int, void *, void *) { return finish_all(); };
    int key = MPI_KEYVAL_INVALID;
    check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish, &key, nullptr));
    check_mpi(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
    finishes_by_attribute = true;
    check_mpi(PMPI_Comm_free_keyval(&key));
}

} // namespace

int initialize(const char *name, const void *caller, const std::function<int()> &mpi) {
    return guarded(name, Culprit{}, [&] {
        if (const std::string version = version_of_mpi_for(caller); is_of_other_family(version))
            refuse_other_mpi("the program uses " + version + ", but sheaf was built with " +
                             built_mpi() + ". Build both with one MPI");
        const int code = mpi();
        if (code == MPI_SUCCESS && !finishes_by_attribute)
            start_interposer();
        return code;
    });
}

extern "C" int MPI_Init(int *count, char ***arguments) {
    return initialize("MPI_Init", __builtin_return_address(0),
                      [&] { return SHEAF_NEXT(MPI_Init)(count, arguments); });
}

extern "C" int MPI_Init_thread(int *count, char ***arguments, int required, int *provided) {
    return initialize("MPI_Init_thread", __builtin_return_address(0), [&] {
        return SHEAF_NEXT(MPI_Init_thread)(count, arguments, required, provided);
    });
}

// Another tool may have started MPI behind the interposer's back.
extern "C" int MPI_Finalize() {
    const int code = finishes_by_attribute ? MPI_SUCCESS : guarded("MPI_Finalize", Culprit{}, [] {
        finish_orphans(true);
        return MPI_SUCCESS;
    });
    const int finalized = SHEAF_NEXT(MPI_Finalize)();
    return code != MPI_SUCCESS ? code : finalized;
}

} // namespace sheaf::pmpi
