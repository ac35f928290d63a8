// Starting, completing and freeing requests. MPI_Cancel needs no wrapper: the status tells of it.
#include "compat/pmpi/exports.hpp"

#include <algorithm>

namespace sheaf::pmpi {
namespace {

// A request's communicator may be gone by now, so what fails here is raised on MPI_COMM_WORLD.
int claiming(const char *name, int count, const MPI_Request *requests, const auto &body) {
    return guarded(name, Culprit{}, [&] {
        const int code = body(Claim(count, requests));
        poll_orphans();
        return code;
    });
}

// Then no request has completed.
bool blames_arguments(int code) {
    const int kind = class_of(code);
    return kind == MPI_ERR_ARG || kind == MPI_ERR_REQUEST;
}

// Stands in for a wait that MPI alone would not end.
int poll_until(const Claim &claim, const auto &test) {
    for (int done = 0;; (void)claim.advance())
        if (const int code = test(&done); code != MPI_SUCCESS || done != 0)
            return code;
}

// A test must not wait for pieces, so while some are coming it reports nothing.
bool holds_back(const Claim *polled) {
    return polled != nullptr && pieces_are_coming();
}

// MPI sets a status's error only if some request has failed, and `code` says whether one has.
int finish_many(const Claim &claim, int count, const int *indices, MPI_Status *statuses, int code) {
    std::optional<int> truncated;
    for (int slot = 0; slot < count; ++slot) {
        const int index = indices != nullptr ? indices[slot] : slot,
                  given = code != MPI_SUCCESS ? statuses[slot].MPI_ERROR : MPI_SUCCESS;
        if (class_of(given) == MPI_ERR_PENDING)
            continue;
        if (const int outcome = claim.finish(index, statuses[slot], given); outcome != given) {
            if (code == MPI_SUCCESS) {
                std::for_each_n(statuses, count,
                                [](MPI_Status &status) { status.MPI_ERROR = MPI_SUCCESS; });
                code = MPI_ERR_IN_STATUS;
                truncated = index;
            }
            statuses[slot].MPI_ERROR = outcome;
        }
    }
    return truncated ? claim.raise(*truncated, code) : code;
}

// For the calls that complete one request at most. `which` is null if there is only one, and `flag`
// if the call waits. `mpi` gets the status, and the claim if a wait must poll.
int one_of(const char *name, int count, const MPI_Request *requests, const int *which,
           const int *flag, MPI_Status *status, const auto &mpi) {
    return claiming(name, count, requests, [&](const Claim &claim) {
        if (claim.empty())
            return mpi(status, nullptr);
        MPI_Status own{}, *seen = status != MPI_STATUS_IGNORE ? status : &own;
        const int code = mpi(seen, claim.advance() ? &claim : nullptr);
        if (code != MPI_SUCCESS ? blames_arguments(code) : flag != nullptr && *flag == 0)
            return code;
        const int index = which != nullptr ? *which : 0, outcome = claim.finish(index, *seen, code);
        return outcome != code ? claim.raise(index, outcome) : code;
    });
}

// For those that complete several: the `*done` ones that `indices` lists, or else all.
int many_of(const char *name, int count, const MPI_Request *requests, const int *done,
            const int *indices, const int *flag, MPI_Status *statuses, const auto &mpi) {
    return claiming(name, count, requests, [&](const Claim &claim) -> int {
        if (claim.empty())
            return mpi(statuses, nullptr);
        std::vector<MPI_Status> own;
        MPI_Status *seen = statuses;
        if (seen == MPI_STATUSES_IGNORE) {
            own.resize(static_cast<size_t>(count));
            seen = own.data();
        }
        const int code = mpi(seen, claim.advance() ? &claim : nullptr);
        const bool mixed = class_of(code) == MPI_ERR_IN_STATUS;
        if (!mixed && (code != MPI_SUCCESS || (flag != nullptr && *flag == 0)))
            return code;
        return finish_many(claim, indices != nullptr ? *done : count, indices, seen, code);
    });
}

int wait(const char *name, auto mpi, MPI_Request *request, MPI_Status *status) {
    return one_of(
        name, 1, request, nullptr, nullptr, status, [&](MPI_Status *seen, const Claim *polled) {
            return polled != nullptr
                       ? poll_until(*polled,
                                    [&](int *done) { return PMPI_Test(request, done, seen); })
                       : mpi(request, seen);
        });
}

int test(const char *name, auto mpi, MPI_Request *request, int *flag, MPI_Status *status) {
    return one_of(name, 1, request, nullptr, flag, status,
                  [&](MPI_Status *seen, const Claim *polled) -> int {
                      if (!holds_back(polled))
                          return mpi(request, flag, seen);
                      *flag = 0;
                      return MPI_SUCCESS;
                  });
}

int get_status(const char *name, auto mpi, MPI_Request request, int *flag, MPI_Status *status) {
    return one_of(name, 1, &request, nullptr, flag, status,
                  [&](MPI_Status *seen, const Claim *polled) -> int {
                      if (!holds_back(polled))
                          return mpi(request, flag, seen);
                      *flag = 0;
                      return MPI_SUCCESS;
                  });
}

int wait_any(const char *name, auto mpi, int count, MPI_Request *requests, int *index,
             MPI_Status *status) {
    return one_of(name, count, requests, index, nullptr, status,
                  [&](MPI_Status *seen, const Claim *polled) {
                      const auto test = [&](int *done) {
                          return PMPI_Testany(count, requests, index, done, seen);
                      };
                      return polled != nullptr ? poll_until(*polled, test)
                                               : mpi(count, requests, index, seen);
                  });
}

int test_any(const char *name, auto mpi, int count, auto *requests, int *index, int *flag,
             MPI_Status *status) {
    return one_of(name, count, requests, index, flag, status,
                  [&](MPI_Status *seen, const Claim *polled) -> int {
                      if (!holds_back(polled))
                          return mpi(count, requests, index, flag, seen);
                      *flag = 0;
                      *index = MPI_UNDEFINED;
                      return MPI_SUCCESS;
                  });
}

int wait_all(const char *name, auto mpi, int count, MPI_Request *requests, MPI_Status *statuses) {
    return many_of(
        name, count, requests, nullptr, nullptr, nullptr, statuses,
        [&](MPI_Status *seen, const Claim *polled) {
            const auto test = [&](int *done) { return PMPI_Testall(count, requests, done, seen); };
            return polled != nullptr ? poll_until(*polled, test) : mpi(count, requests, seen);
        });
}

int test_all(const char *name, auto mpi, int count, auto *requests, int *flag,
             MPI_Status *statuses) {
    return many_of(name, count, requests, nullptr, nullptr, flag, statuses,
                   [&](MPI_Status *seen, const Claim *polled) -> int {
                       if (!holds_back(polled))
                           return mpi(count, requests, flag, seen);
                       *flag = 0;
                       return MPI_SUCCESS;
                   });
}

int some(const char *name, auto mpi, int count, auto *requests, int *done, int *indices,
         MPI_Status *statuses) {
    return many_of(name, count, requests, done, indices, nullptr, statuses,
                   [&](MPI_Status *seen, const Claim *polled) -> int {
                       if (!holds_back(polled))
                           return mpi(count, requests, done, indices, seen);
                       *done = 0;
                       return MPI_SUCCESS;
                   });
}

int wait_some(const char *name, auto mpi, int count, MPI_Request *requests, int *done, int *indices,
              MPI_Status *statuses) {
    return many_of(name, count, requests, done, indices, nullptr, statuses,
                   [&](MPI_Status *seen, const Claim *polled) {
                       const auto test = [&](int *any) {
                           const int code = PMPI_Testsome(count, requests, done, indices, seen);
                           *any = code == MPI_SUCCESS ? *done : 0;
                           return code;
                       };
                       return polled != nullptr ? poll_until(*polled, test)
                                                : mpi(count, requests, done, indices, seen);
                   });
}

int start_all(const char *name, const auto &mpi, int count, MPI_Request *requests) {
    return claiming(name, count, requests, [&](const Claim &claim) {
        claim.pack();
        const int code = mpi(count, requests);
        if (code == MPI_SUCCESS)
            claim.started();
        return code;
    });
}

int start(const char *name, auto mpi, MPI_Request *request) {
    return start_all(name, [&](int, MPI_Request *only) { return mpi(only); }, 1, request);
}

int release(const char *name, auto mpi, MPI_Request *request) {
    return claiming(name, 1, request, [&](Claim &&claim) -> int {
        if (!claim.adopt())
            return mpi(request);
        *request = MPI_REQUEST_NULL;
        return MPI_SUCCESS;
    });
}

// They have no buffer, but may tell the program that a freed receive has its data.
void nothing(Call & /*call*/, auto... /*arguments*/) {}

// It ends the communicator's freed requests. Polling lets other threads go on meanwhile.
void disconnect(Call &call, const MPI_Comm *comm) {
    while (comm != nullptr && has_orphans(call.on(*comm)))
        finish_orphans(false);
}

} // namespace

SHEAF_DEFINE(Wait, 2, wait)
SHEAF_DEFINE(Waitany, 4, wait_any)
SHEAF_DEFINE(Waitall, 3, wait_all)
SHEAF_DEFINE(Waitsome, 5, wait_some)
SHEAF_DEFINE(Test, 3, test)
SHEAF_DEFINE(Testany, 5, test_any)
SHEAF_DEFINE(Testall, 4, test_all)
SHEAF_DEFINE(Testsome, 5, some)
SHEAF_DEFINE(Request_get_status, 3, get_status)
#if 10 * MPI_VERSION + MPI_SUBVERSION >= 41
SHEAF_DEFINE(Request_get_status_any, 5, test_any)
SHEAF_DEFINE(Request_get_status_all, 4, test_all)
SHEAF_DEFINE(Request_get_status_some, 5, some)
#endif
SHEAF_DEFINE(Start, 1, start)
SHEAF_DEFINE(Startall, 2, start_all)
SHEAF_DEFINE(Request_free, 1, release)

SHEAF_WRAP(Barrier, 1, blocking, nothing)
SHEAF_WRAP(Win_wait, 1, blocking, nothing)
SHEAF_WRAP(Win_test, 2, blocking, nothing)
SHEAF_WRAP(Win_sync, 1, blocking, nothing)
SHEAF_WRAP(Win_free, 1, blocking, nothing)
SHEAF_WRAP(Comm_disconnect, 1, blocking, disconnect)

} // namespace sheaf::pmpi
