// The collectives that apply an op. Unless the ranks reduce directly, MPI applies it, on the host.
// If they do, MPI gets a count of 0, and only checks the arguments.
#include "compat/pmpi/direct/reduce.hpp"
#include "compat/pmpi/exports.hpp"

#include <numeric>

namespace sheaf::pmpi {
namespace {

using enum Access;

void reduce(Call &call, auto &out, auto &in, auto &count, MPI_Datatype datatype, MPI_Op op,
            int root, MPI_Comm comm, auto...) {
    const Group group(call.on(comm));
    if (job != nullptr && reduce_directly(call, {out, in, count, datatype, op}, root))
        count = 0;
    if (group.is_root(root))
        call.operand(in, count, datatype, out == MPI_IN_PLACE ? both : write);
    if (group.meets(root))
        call.operand(out, count, datatype, read);
}

void both_operands(Call &call, auto &out, auto &in, int64_t count, MPI_Datatype datatype) {
    call.operand(in, count, datatype, out == MPI_IN_PLACE ? both : write);
    call.operand(out, count, datatype, read);
}

void reduce_all(Call &call, auto &out, auto &in, auto &count, MPI_Datatype datatype, MPI_Op op,
                MPI_Comm comm, auto...) {
    call.on(comm);
    if (job != nullptr && reduce_all_directly(call, {out, in, count, datatype, op}))
        count = 0;
    both_operands(call, out, in, count, datatype);
}

void scan(Call &call, auto &out, auto &in, auto &count, MPI_Datatype datatype, MPI_Op op,
          MPI_Comm comm, auto...) {
    call.on(comm);
    if (job != nullptr && scan_directly(call, {out, in, count, datatype, op}, true))
        count = 0;
    both_operands(call, out, in, count, datatype);
}

// Rank 0 gets no result.
void scan_before(Call &call, auto &out, auto &in, auto &count, MPI_Datatype datatype, MPI_Op op,
                 MPI_Comm comm, auto...) {
    const Group group(call.on(comm));
    if (job != nullptr && scan_directly(call, {out, in, count, datatype, op}, false))
        count = 0;
    if (group.rank > 0)
        return both_operands(call, out, in, count, datatype);
    call.operand(in, count, datatype, out == MPI_IN_PLACE ? read : none);
    call.operand(out, count, datatype, read);
}

// In place, the receive buffer holds the whole input, and then this rank's share at its start.
void scatter_result(Call &call, auto &out, auto &in, int64_t total, int64_t share,
                    MPI_Datatype datatype) {
    if (out == MPI_IN_PLACE)
        call.operand(in, total, datatype, both, share);
    else
        call.operand(in, share, datatype, write);
    call.operand(out, total, datatype, read);
}

void reduce_scatter(Call &call, auto &out, auto &in, const auto *&counts, MPI_Datatype datatype,
                    MPI_Op op, MPI_Comm comm, auto...) {
    const Group group(call.on(comm));
    if (counts == nullptr)
        return;
    const int64_t total = std::accumulate(counts, counts + group.size, int64_t{0}, plus);
    if (job != nullptr && reduce_scatter_directly(call, {out, in, total, datatype, op}, counts))
        call.replace(counts, std::vector<int>(static_cast<size_t>(group.size)));
    else
        scatter_result(call, out, in, total, counts[group.rank], datatype);
}

void reduce_scatter_evenly(Call &call, auto &out, auto &in, auto &count, MPI_Datatype datatype,
                           MPI_Op op, MPI_Comm comm, auto...) {
    const int64_t total = times(count, Group(call.on(comm)).size);
    if (job != nullptr &&
        reduce_scatter_directly(call, {out, in, total, datatype, op}, std::nullopt))
        count = 0;
    else
        scatter_result(call, out, in, total, count, datatype);
}

void reduce_here(Call &call, auto &source, auto &target, auto &count, MPI_Datatype datatype,
                 MPI_Op op) {
    if (job != nullptr && reduce_locally({source, target, count, datatype, op}))
        count = 0;
    call.operand(source, count, datatype, read);
    call.operand(target, count, datatype, both);
}

} // namespace

SHEAF_COLLECTIVE(Reduce, 7, Ireduce, 8, 9, reduce)
SHEAF_COLLECTIVE(Allreduce, 6, Iallreduce, 7, 8, reduce_all)
SHEAF_COLLECTIVE(Scan, 6, Iscan, 7, 8, scan)
SHEAF_COLLECTIVE(Exscan, 6, Iexscan, 7, 8, scan_before)
SHEAF_COLLECTIVE(Reduce_scatter, 6, Ireduce_scatter, 7, 8, reduce_scatter)
SHEAF_COLLECTIVE(Reduce_scatter_block, 6, Ireduce_scatter_block, 7, 8, reduce_scatter_evenly)
SHEAF_WRAP_BOTH(Reduce_local, 5, local, reduce_here)

} // namespace sheaf::pmpi
