// Calling MPI: whether that is safe, and what it answers.
#pragma once

#include "support/error.hpp"

#include <sheaf_mpi.h>

#include <array>

namespace sheaf {
class Device;
} // namespace sheaf

namespace sheaf::mpi {

[[noreturn]] void fail_with(int code, const char *call);

inline void check(int code, const char *call) {
    if (code != MPI_SUCCESS)
        fail_with(code, call);
}

// Refuses a caller that was compiled for another MPI, before its handles are read.
void require_abi(int abi);

// Refuses a call unless this thread may call MPI now.
void require_running();

bool finalized() noexcept;

// Whether MPI has MPI_THREAD_MULTIPLE.
bool any_thread_may_call();

// A build for the standard ABI learns this only when it runs.
bool runs_on_open_mpi();

// Whether MPI takes device pointers in this run, which its build alone does not say.
bool cuda_aware();

// Whether to hand it this device's memory.
bool mpi_takes_memory_of(const Device &device);

// While it lives, MPI returns the errors on a caller's communicator, and those on none, in place of
// ending the program. MPICH counts a request's among the latter. The caller's other threads see the
// change too, so it must not span a wait.
class ErrorsReturn {
public:
    explicit ErrorsReturn(MPI_Comm comm = MPI_COMM_WORLD)
        : world_(MPI_COMM_WORLD), self_(MPI_COMM_SELF), given_(comm) {}

private:
    class One {
    public:
        explicit One(MPI_Comm comm);
        One(const One &) = delete;
        One &operator=(const One &) = delete;
        ~One();

    private:
        MPI_Comm comm_;
    };

    One world_, self_, given_;
};

// Tests a request, which may be null.
inline bool completed(MPI_Request &request) {
    int done = 1;
    if (request != MPI_REQUEST_NULL)
        check(PMPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    return done != 0;
}

// On a private communicator. Its channel number n sends with piece_tag + n.
enum Tag : uint8_t { offer_tag, swap_tag, unused_tag, piece_tag };

} // namespace sheaf::mpi
