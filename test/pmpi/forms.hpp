// Calls a collective in each of the forms that the MPI has.
#pragma once

#include "suite.hpp"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

namespace suite {

enum class Form : uint8_t { blocking, nonblocking, large, persistent };

#if MPI_VERSION >= 4
constexpr Form forms[] = {Form::blocking, Form::nonblocking, Form::large, Form::persistent};
#define MPI_4_FORMS(name, ...)                                                                     \
    else if (form == Form::large) MPI_##name##_c(__VA_ARGS__);                                     \
    else MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request);
#elif defined(OMPI_HAVE_MPI_EXT_PCOLLREQ)
constexpr Form forms[] = {Form::blocking, Form::nonblocking, Form::persistent};
#define MPI_4_FORMS(name, ...) else MPIX_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request);
#else
constexpr Form forms[] = {Form::blocking, Form::nonblocking};
#define MPI_4_FORMS(name, ...)
#endif

inline void complete(Form form, MPI_Request request) {
    if (form == Form::persistent)
        MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == Form::persistent)
        MPI_Request_free(&request);
}

// It uses the variable `form`.
#define COLLECTIVE(name, nonblocking_name, ...)                                                    \
    do {                                                                                           \
        MPI_Request request = MPI_REQUEST_NULL;                                                    \
        if (form == Form::blocking)                                                                \
            MPI_##name(__VA_ARGS__);                                                               \
        else if (form == Form::nonblocking)                                                        \
            MPI_##nonblocking_name(__VA_ARGS__, &request);                                         \
        MPI_4_FORMS(name, __VA_ARGS__)                                                             \
        complete(form, request);                                                                   \
    } while (false)

// Counts or displacements, for calls of either width.
class Numbers {
public:
    Numbers(int count, const auto &of_index) {
        for (int index = 0; index < count; ++index)
            widest_.push_back(wide_.emplace_back(narrow_.emplace_back(of_index(index))));
    }

    operator const int *() const { return narrow_.data(); }
    // MPI_Aint and MPI_Count are each one of these.
    operator const long *() const { return wide_.data(); }
    operator const long long *() const { return widest_.data(); }

private:
    std::vector<int> narrow_;
    std::vector<long> wide_;
    std::vector<long long> widest_;
};

// For an argument that is insignificant on this rank: touching it faults.
inline int *const poison = reinterpret_cast<int *>(4096);

// Joins rank 0 to all the others.
class Bridge {
public:
    Bridge() {
        MPI_Comm_split(world, rank == 0 ? 0 : 1, rank, &side_);
        MPI_Intercomm_create(side_, 0, world, rank == 0 ? 1 : 0, 5, &both_);
    }
    Bridge(const Bridge &) = delete;
    Bridge &operator=(const Bridge &) = delete;
    ~Bridge() {
        MPI_Comm_free(&both_);
        MPI_Comm_free(&side_);
    }

    operator MPI_Comm() const { return both_; }

    // For a collective that is rooted at rank 1.
    static int root() { return rank == 0 ? 0 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL; }

private:
    MPI_Comm side_ = MPI_COMM_NULL, both_ = MPI_COMM_NULL;
};

} // namespace suite
