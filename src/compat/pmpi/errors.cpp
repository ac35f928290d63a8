#include "compat/pmpi/errors.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>
#include <thread>

namespace sheaf::pmpi {
namespace {

// MPI never takes a code back, and MPICH has only a few thousand.
constexpr size_t most_codes = 256;

// In a class of its own, since MPICH garbles the text of a code that is added to a standard one.
int code_for(const char *text, bool &is_new) noexcept try {
    static std::mutex mutex;
    static auto *const codes = new std::map<std::string, int, std::less<>>;
    static int own_class = MPI_SUCCESS;
    const std::scoped_lock lock(mutex);
    if (const auto known = codes->find(text); known != codes->end())
        return known->second;
    is_new = codes->size() < most_codes;
    int code = MPI_ERR_OTHER;
    if (codes->size() == most_codes ||
        (own_class == MPI_SUCCESS && PMPI_Add_error_class(&own_class) != MPI_SUCCESS) ||
        PMPI_Add_error_code(own_class, &code) != MPI_SUCCESS ||
        PMPI_Add_error_string(code, text) != MPI_SUCCESS)
        return MPI_ERR_OTHER;
    codes->emplace(text, code);
    return code;
} catch (const std::exception &) {
    return MPI_ERR_OTHER;
}

MPI_Comm valid(MPI_Comm comm) {
    return comm != MPI_COMM_NULL ? comm : MPI_COMM_WORLD;
}

bool is_fatal(const Culprit &culprit) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    if ((culprit.window != MPI_WIN_NULL ? PMPI_Win_get_errhandler(culprit.window, &handler)
         : culprit.file != MPI_FILE_NULL
             ? PMPI_File_get_errhandler(culprit.file, &handler)
             : PMPI_Comm_get_errhandler(valid(culprit.comm), &handler)) != MPI_SUCCESS)
        return true;
    const bool fatal = handler == MPI_ERRORS_ARE_FATAL;
    (void)PMPI_Errhandler_free(&handler); // a failure only leaks a reference
    return fatal;
}

} // namespace

void fail(std::string cause) {
    throw Failure{std::move(cause)};
}

// For a communicator without a handler, MPICH uses that of MPI_COMM_WORLD or MPI_COMM_SELF.
bool may_call_user_errhandler(MPI_Comm comm) {
    return std::ranges::any_of(
        std::array<MPI_Comm, 3>{valid(comm), MPI_COMM_WORLD, MPI_COMM_SELF}, [](MPI_Comm each) {
            MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
            check_mpi(PMPI_Comm_get_errhandler(each, &handler));
            const bool user = handler != MPI_ERRORS_ARE_FATAL && handler != MPI_ERRORS_RETURN;
            (void)PMPI_Errhandler_free(&handler); // a failure only leaks a reference
            return user;
        });
}

int Culprit::raise(int code) const {
    // Whether or not the handler could be called, the first error is the one to return.
    (void)(window != MPI_WIN_NULL  ? PMPI_Win_call_errhandler(window, code)
           : file != MPI_FILE_NULL ? PMPI_File_call_errhandler(file, code)
                                   : PMPI_Comm_call_errhandler(valid(comm), code));
    return code;
}

int Culprit::raise(const char *call, const char *cause) const {
    std::array<char, MPI_MAX_ERROR_STRING - 1> text{};
    (void)std::snprintf(text.data(), text.size(), "libsheaf_pmpi: %s: %s", call, cause);
    // Many programs ignore what MPI returns, above all for files, so each cause is printed once.
    bool is_new = false;
    const int code = code_for(text.data(), is_new);
    const bool fatal = is_fatal(*this);
    if (fatal || is_new)
        (void)std::fprintf(stderr, "%s\n", text.data());
    // Open MPI often ends the job before its own message is out, and MPICH's launcher drops the
    // output that it has not read by then.
    if (fatal)
        std::this_thread::sleep_for(std::chrono::seconds(1));
    return raise(code);
}

} // namespace sheaf::pmpi
