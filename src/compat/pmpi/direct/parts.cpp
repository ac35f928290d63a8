#include "compat/pmpi/direct/parts.hpp"

#include "compat/pmpi/call.hpp"

#include <algorithm>
#include <climits>

namespace sheaf::pmpi {
namespace {

MPI_Request start_part(bool sends, TypedBuffer share, int peer, int tag) {
    Call call(Mode::nonblocking);
    call.on(job->comm);
    auto &[buffer, count, datatype] = share;
    if (!sends) {
        call.room(buffer, count, datatype, Access::write);
        call.count_received();
    } else if (!call.header(buffer, count, datatype, peer, tag)) {
        call.message(buffer, count, datatype, Access::read);
    }
    if (count > INT_MAX)
        call.count_as_one(count, datatype);
    MPI_Request request = MPI_REQUEST_NULL;
    check_private(call.run(
        [&] {
            const int number = static_cast<int>(share.count);
            return sends ? PMPI_Isend(share.buffer, number, share.datatype, peer, tag, job->comm,
                                      &request)
                         : PMPI_Irecv(moved(share.buffer, 0), number, share.datatype, peer, tag,
                                      job->comm, &request);
        },
        &request));
    return request;
}

// Its state is the error of the first part that fails.
MPI_Request generalized_request(const std::shared_ptr<int> &outcome) {
    using State = std::shared_ptr<int>;
    const auto query = [](void *state, MPI_Status *status) -> int {
        status->MPI_SOURCE = MPI_ANY_SOURCE;
        status->MPI_TAG = MPI_ANY_TAG;
        return std::max({PMPI_Status_set_elements(status, MPI_BYTE, 0),
                         PMPI_Status_set_cancelled(status, 0), **static_cast<State *>(state)});
    };
    const auto release = [](void *state) -> int {
        delete static_cast<State *>(state);
        return MPI_SUCCESS;
    };
    const auto cancel = [](void *, int) -> int { return MPI_SUCCESS; }; // no collective can be
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(PMPI_Grequest_start(query, release, cancel, new State(outcome), &request));
    return request;
}

} // namespace

MPI_Request completed_request() {
    MPI_Request request = generalized_request(std::make_shared<int>(MPI_SUCCESS));
    check_mpi(PMPI_Grequest_complete(request));
    return request;
}

void start_parts(const Round &round, const Communicator::Members &members, MPI_Request &request) {
    const auto member = [&](int peer) { return members.all[static_cast<size_t>(peer)]; };
    std::vector<MPI_Request> parts;
    for (const auto &[peer, share] : round.receives)
        if (peer != members.own)
            parts.push_back(
                start_part(false, share, member(peer).job_rank, member(members.own).tag));
    for (const auto &[peer, share] : round.sends)
        if (peer != members.own)
            parts.push_back(start_part(true, share, member(peer).job_rank, member(peer).tag));
    if (parts.empty())
        return;
    parts.push_back(request);
    Entry entry = make_entry();
    Staged &whole = entry.mapped();
    whole.parts = std::move(parts);
    whole.outcome = std::make_shared<int>(MPI_SUCCESS);
    request = generalized_request(whole.outcome);
    track(request, std::move(entry));
}

} // namespace sheaf::pmpi
