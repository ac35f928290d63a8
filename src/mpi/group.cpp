#include "mpi/group.hpp"

#include "mpi/progress.hpp"

#include <algorithm>
#include <cstdio>

namespace sheaf::mpi {
namespace {

void wait_for(MPI_Request &request) {
    wait_until([&] {
        PendingOperation::advance_all();
        return completed(request);
    });
}

// Some MPIs copy a communicator's hints to its duplicate. The caller's assertions are not true of
// our messages, so these take them back.
class NoAssertions {
public:
    NoAssertions() : NoAssertions(MPI_INFO_NULL) {
        check(PMPI_Info_create(&info), "MPI_Info_create");
        for (const char *key : {"mpi_assert_allow_overtaking", "mpi_assert_exact_length",
                                "mpi_assert_no_any_source", "mpi_assert_no_any_tag"})
            check(PMPI_Info_set(info, key, "false"), "MPI_Info_set");
    }
    NoAssertions(const NoAssertions &) = delete;
    NoAssertions &operator=(const NoAssertions &) = delete;
    ~NoAssertions() {
        if (info != MPI_INFO_NULL)
            (void)PMPI_Info_free(&info); // a failure only leaks it
    }

    MPI_Info info;

private:
    explicit NoAssertions(MPI_Info none) : info(none) {}
};

} // namespace

Group::Group(MPI_Comm parent) {
    const NoAssertions hints;
    MPI_Request request = MPI_REQUEST_NULL;
    {
        const ErrorsReturn errors(parent);
        int inter = 0;
        check(PMPI_Comm_test_inter(parent, &inter), "MPI_Comm_test_inter");
        if (inter != 0)
            fail(SHEAF_ERR_ARGUMENT, "comm is an intercommunicator");
        check(PMPI_Comm_rank(parent, &rank_), "MPI_Comm_rank");
        check(PMPI_Comm_size(parent, &size_), "MPI_Comm_size");
#if MPI_VERSION >= 4
        check(PMPI_Comm_idup_with_info(parent, hints.info, &comm_, &request),
              "MPI_Comm_idup_with_info");
#else
        check(PMPI_Comm_idup(parent, &comm_, &request), "MPI_Comm_idup");
#endif
    }
    wait_for(request);
    check(PMPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
#if MPI_VERSION < 4
    check(PMPI_Comm_set_info(comm_, hints.info), "MPI_Comm_set_info");
#endif
}

Group::~Group() {
    if (!finalized())
        (void)PMPI_Comm_free(&comm_); // a failure only leaks it
}

void Group::barrier() const {
    MPI_Request request = MPI_REQUEST_NULL;
    check(PMPI_Ibarrier(comm_, &request), "MPI_Ibarrier");
    wait_for(request);
}

void Group::take_largest(std::span<int64_t> values) const {
    MPI_Request request = MPI_REQUEST_NULL;
    check(PMPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T,
                          MPI_MAX, comm_, &request),
          "MPI_Iallreduce");
    wait_for(request);
}

void Group::drive_progress() const {
    int found = 0;
    check(PMPI_Iprobe(MPI_ANY_SOURCE, unused_tag, comm_, &found, MPI_STATUS_IGNORE), "MPI_Iprobe");
}

void Group::agree_on_error(const std::function<void()> &work) const {
    struct {
        sheaf_status status = SHEAF_SUCCESS;
        std::array<char, 448> cause{};
    } outcome;
    try {
        work();
    } catch (...) {
        const auto [status, cause] = failure_in_flight();
        outcome.status = status;
        (void)std::snprintf(outcome.cause.data(), outcome.cause.size(), "%s", cause);
    }
    const int mine = outcome.status != SHEAF_SUCCESS ? rank_ : size_;
    int culprit = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    check(PMPI_Iallreduce(&mine, &culprit, 1, MPI_INT, MPI_MIN, comm_, &request), "MPI_Iallreduce");
    wait_for(request);
    if (culprit == size_)
        return;
    check(PMPI_Ibcast(&outcome, sizeof outcome, MPI_BYTE, culprit, comm_, &request), "MPI_Ibcast");
    wait_for(request);
    fail(outcome.status, "on rank ", culprit, ", ", outcome.cause.data());
}

// A rank enters the barrier once its metadata was taken, so when that ends none is on its way.
Group::MetadataByRank Group::post(const MetadataByRank &outgoing) const {
    std::vector<MPI_Request> sends;
    sends.reserve(outgoing.size());
    for (const auto &[peer, metadata] : outgoing)
        check(PMPI_Issend(metadata.data(), static_cast<int>(metadata.size()), MPI_BYTE, peer,
                          offer_tag, comm_, &sends.emplace_back()),
              "MPI_Issend");
    MetadataByRank incoming;
    MPI_Request barrier = MPI_REQUEST_NULL;
    bool entered = false;
    wait_until([&] {
        PendingOperation::advance_all();
        int found = 0, bytes = 0;
        MPI_Status status;
        check(PMPI_Iprobe(MPI_ANY_SOURCE, offer_tag, comm_, &found, &status), "MPI_Iprobe");
        if (found != 0) {
            check(PMPI_Get_count(&status, MPI_BYTE, &bytes), "MPI_Get_count");
            std::vector<std::byte> &metadata = incoming[status.MPI_SOURCE];
            metadata.resize(static_cast<size_t>(bytes));
            check(PMPI_Recv(metadata.data(), bytes, MPI_BYTE, status.MPI_SOURCE, offer_tag, comm_,
                            MPI_STATUS_IGNORE),
                  "MPI_Recv");
        }
        if (!entered && std::ranges::all_of(sends, completed)) {
            check(PMPI_Ibarrier(comm_, &barrier), "MPI_Ibarrier");
            entered = true;
        }
        return entered && completed(barrier);
    });
    return incoming;
}

void Group::sendrecv_bytes(std::span<const int> peers, const std::byte *mine, std::byte *theirs,
                           int bytes) const {
    std::vector<MPI_Request> requests;
    requests.reserve(2 * peers.size());
    for (const int peer : peers) {
        check(PMPI_Irecv(theirs, bytes, MPI_BYTE, peer, swap_tag, comm_, &requests.emplace_back()),
              "MPI_Irecv");
        check(PMPI_Isend(mine, bytes, MPI_BYTE, peer, swap_tag, comm_, &requests.emplace_back()),
              "MPI_Isend");
        mine += bytes;
        theirs += bytes;
    }
    std::ranges::for_each(requests, wait_for);
}

} // namespace sheaf::mpi
