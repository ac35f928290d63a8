// One-sided calls whose origin is on a GPU. A stage keeps the buffer's datatype, which must match
// the target's, and lasts until the window is synchronised.
#include "compat/pmpi/exports.hpp"

namespace sheaf::pmpi {
namespace {

void origin(Call &call, auto &buffer, int64_t count, MPI_Datatype datatype, Access access,
            int target, MPI_Win window) {
    call.culprit.window = window;
    call.target = target;
    if (target != MPI_PROC_NULL)
        call.mirror(buffer, count, datatype, access);
}

void put(Call &call, auto &buffer, int64_t count, MPI_Datatype datatype, int target, MPI_Aint,
         int64_t, MPI_Datatype, MPI_Win window, auto...) {
    origin(call, buffer, count, datatype, Access::read, target, window);
}

void accumulate(Call &call, auto &buffer, int64_t count, MPI_Datatype datatype, int target,
                MPI_Aint, int64_t, MPI_Datatype, MPI_Op, MPI_Win window, auto...) {
    origin(call, buffer, count, datatype, Access::read, target, window);
}

// The target's data may fill only the start of a result, so its stage starts as a copy.
void get_accumulate(Call &call, auto &buffer, int64_t count, MPI_Datatype datatype, auto &result,
                    int64_t result_count, MPI_Datatype result_type, int target, MPI_Aint, int64_t,
                    MPI_Datatype, MPI_Op op, MPI_Win window, auto...) {
    origin(call, result, result_count, result_type, Access::both, target, window);
    if (op != MPI_NO_OP)
        origin(call, buffer, count, datatype, Access::read, target, window);
}

void get(Call &call, auto &buffer, int64_t count, MPI_Datatype datatype, int target, MPI_Aint,
         int64_t target_count, MPI_Datatype target_type, MPI_Win window, auto...) {
    const bool filled = TypedBuffer{nullptr, target_count, target_type}.bytes() >=
                        TypedBuffer{nullptr, count, datatype}.bytes();
    origin(call, buffer, count, datatype, filled ? Access::write : Access::both, target, window);
}

void fetch(Call &call, auto &buffer, auto &result, MPI_Datatype datatype, int target, MPI_Aint,
           MPI_Op op, MPI_Win window) {
    origin(call, result, 1, datatype, Access::write, target, window);
    if (op != MPI_NO_OP)
        origin(call, buffer, 1, datatype, Access::read, target, window);
}

void compare_and_swap(Call &call, auto &buffer, auto &compared, auto &result, MPI_Datatype datatype,
                      int target, MPI_Aint, MPI_Win window) {
    origin(call, buffer, 1, datatype, Access::read, target, window);
    origin(call, compared, 1, datatype, Access::read, target, window);
    origin(call, result, 1, datatype, Access::write, target, window);
}

// What other threads issue meanwhile is not complete.
int synchronize(const char *name, MPI_Win window, std::optional<int> target, const auto &mpi) {
    const Culprit culprit{.window = window};
    return guarded(name, culprit, [&] {
        const uint64_t issued = issued_count;
        const int code = mpi();
        if (code == MPI_SUCCESS && issued > 0)
            deliver_one_sided(window, target, issued);
        poll_orphans();
        return code;
    });
}

int with_all(const char *name, auto mpi, MPI_Win window) {
    return synchronize(name, window, std::nullopt, [&] { return mpi(window); });
}

int with_one(const char *name, auto mpi, int target, MPI_Win window) {
    return synchronize(name, window, target, [&] { return mpi(target, window); });
}

int fence(const char *name, auto mpi, int assertions, MPI_Win window) {
    return synchronize(name, window, std::nullopt, [&] { return mpi(assertions, window); });
}

} // namespace

SHEAF_WRAP_BOTH(Put, 8, deferred, put)
SHEAF_WRAP_BOTH(Rput, 9, nonblocking, put)
SHEAF_WRAP_BOTH(Get, 8, deferred, get)
SHEAF_WRAP_BOTH(Rget, 9, nonblocking, get)
SHEAF_WRAP_BOTH(Accumulate, 9, deferred, accumulate)
SHEAF_WRAP_BOTH(Raccumulate, 10, nonblocking, accumulate)
SHEAF_WRAP_BOTH(Get_accumulate, 12, deferred, get_accumulate)
SHEAF_WRAP_BOTH(Rget_accumulate, 13, nonblocking, get_accumulate)
SHEAF_WRAP(Fetch_and_op, 7, deferred, fetch)
SHEAF_WRAP(Compare_and_swap, 7, deferred, compare_and_swap)

SHEAF_DEFINE(Win_fence, 2, fence)
SHEAF_DEFINE(Win_complete, 1, with_all)
SHEAF_DEFINE(Win_unlock, 2, with_one)
SHEAF_DEFINE(Win_unlock_all, 1, with_all)
SHEAF_DEFINE(Win_flush, 2, with_one)
SHEAF_DEFINE(Win_flush_all, 1, with_all)
SHEAF_DEFINE(Win_flush_local, 2, with_one)
SHEAF_DEFINE(Win_flush_local_all, 1, with_all)

} // namespace sheaf::pmpi
