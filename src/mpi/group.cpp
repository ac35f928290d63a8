#include "mpi/group.hpp"

#include "mpi/progress.hpp"

#include <algorithm>
#include <cstdio>

namespace sheaf::mpi {
namespace {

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

template <class T>
T &Group::for_mpi(T value) const {
    struct Holder final : Interface {
        explicit Holder(T given) : held(std::move(given)) {}
        T held;
    };
    if (timed_out_)
        fail(timed_out_->status(), timed_out_->what());
    auto holder = std::make_unique<Holder>(std::move(value));
    T &held = holder->held;
    in_flight_ = std::move(holder);
    return held;
}

void Group::wait_for(MPI_Request &request, int peer) const {
    wait_until(
        [&] {
            PendingOperation::advance_all();
            return completed(request);
        },
        [&] { give_up(peer); });
}

// A collective request cannot be cancelled.
void Group::give_up(int peer) const try {
    abandon(std::move(in_flight_));
    time_out(
        concat(peer == MPI_ANY_SOURCE ? concat("all ", size_, " ranks") : concat("peer ", peer),
               " to make this collective call"));
} catch (const Failure &failure) {
    fail_from_now_on(failure);
    throw;
}

Group::Group(MPI_Comm parent) {
    MPI_Comm &duplicate = for_mpi(comm_);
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
        check(PMPI_Comm_idup_with_info(parent, hints.info, &duplicate, &request),
              "MPI_Comm_idup_with_info");
#else
        check(PMPI_Comm_idup(parent, &duplicate, &request), "MPI_Comm_idup");
#endif
    }
    wait_for(request);
    comm_ = duplicate;
    check(PMPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
#if MPI_VERSION < 4
    check(PMPI_Comm_set_info(comm_, hints.info), "MPI_Comm_set_info");
#endif
}

Group::Group(const Group &whole, int partner)
    : timed_out_(whole.timed_out_), leaks_(true), comm_(whole.comm_), rank_(whole.rank_),
      size_(whole.size_), partner_(partner) {}

template <class T>
std::vector<T> Group::swap_with_partner(std::span<const T> mine) const {
    const std::array peers{partner_.value_or(rank_)};
    const size_t size = sendrecv(peers, std::vector{mine.size()})[0];
    std::vector<T> out(mine.begin(), mine.end()), in(std::max(size, mine.size()));
    out.resize(in.size());
    sendrecv_bytes(peers, std::as_bytes(std::span(out)).data(),
                   std::as_writable_bytes(std::span(in)).data(),
                   static_cast<int>(in.size() * sizeof(T)));
    in.resize(size);
    return in;
}

Group::~Group() {
    if (!finalized() && !timed_out_ && !leaks_)
        (void)PMPI_Comm_free(&comm_); // a failure only leaks it
}

void Group::take_largest(std::span<int64_t> values) const {
    if (partner_) {
        std::ranges::transform(values, swap_with_partner<int64_t>(values), values.begin(),
                               std::ranges::max);
        return;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    auto &held = for_mpi(std::vector(values.begin(), values.end()));
    check(PMPI_Iallreduce(MPI_IN_PLACE, held.data(), static_cast<int>(values.size()), MPI_INT64_T,
                          MPI_MAX, comm_, &request),
          "MPI_Iallreduce");
    wait_for(request);
    std::ranges::copy(held, values.begin());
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
    if (partner_) {
        const auto theirs = sendrecv(std::array{*partner_}, std::vector{outcome})[0];
        const bool mine = outcome.status != SHEAF_SUCCESS &&
                          (theirs.status == SHEAF_SUCCESS || rank_ < *partner_);
        if (const auto &first = mine ? outcome : theirs; first.status != SHEAF_SUCCESS)
            fail(first.status, "on rank ", mine ? rank_ : *partner_, ", ", first.cause.data());
        return;
    }
    auto &[culprit, agreed] =
        for_mpi(std::pair(outcome.status != SHEAF_SUCCESS ? rank_ : size_, outcome));
    MPI_Request request = MPI_REQUEST_NULL;
    check(PMPI_Iallreduce(MPI_IN_PLACE, &culprit, 1, MPI_INT, MPI_MIN, comm_, &request),
          "MPI_Iallreduce");
    wait_for(request);
    if (culprit == size_)
        return;
    check(PMPI_Ibcast(&agreed, sizeof agreed, MPI_BYTE, culprit, comm_, &request), "MPI_Ibcast");
    wait_for(request);
    fail(agreed.status, "on rank ", culprit, ", ", agreed.cause.data());
}

// A rank enters the barrier once its metadata was taken, so when that ends none is on its way.
Group::MetadataByRank Group::post(MetadataByRank all) const {
    if (partner_)
        return {{*partner_, swap_with_partner<std::byte>(all[*partner_])}};
    const MetadataByRank &outgoing = for_mpi(std::move(all));
    std::vector<MPI_Request> sends;
    sends.reserve(outgoing.size());
    for (const auto &[peer, metadata] : outgoing)
        check(PMPI_Issend(metadata.data(), static_cast<int>(metadata.size()), MPI_BYTE, peer,
                          offer_tag, comm_, &sends.emplace_back()),
              "MPI_Issend");
    MetadataByRank incoming;
    MPI_Request barrier = MPI_REQUEST_NULL;
    bool entered = false;
    wait_until(
        [&] {
            PendingOperation::advance_all();
            int found = 0, bytes = 0;
            MPI_Status status;
            check(PMPI_Iprobe(MPI_ANY_SOURCE, offer_tag, comm_, &found, &status), "MPI_Iprobe");
            if (found != 0) {
                check(PMPI_Get_count(&status, MPI_BYTE, &bytes), "MPI_Get_count");
                std::vector<std::byte> &metadata = incoming[status.MPI_SOURCE];
                metadata.resize(static_cast<size_t>(bytes));
                check(PMPI_Recv(metadata.data(), bytes, MPI_BYTE, status.MPI_SOURCE, offer_tag,
                                comm_, MPI_STATUS_IGNORE),
                      "MPI_Recv");
            }
            if (!entered && std::ranges::all_of(sends, completed)) {
                check(PMPI_Ibarrier(comm_, &barrier), "MPI_Ibarrier");
                entered = true;
            }
            return entered && completed(barrier);
        },
        [&] { give_up(MPI_ANY_SOURCE); });
    return incoming;
}

void Group::sendrecv_bytes(std::span<const int> peers, const std::byte *mine, std::byte *theirs,
                           int bytes) const {
    const size_t total = peers.size() * static_cast<size_t>(bytes);
    auto &[out, in] =
        for_mpi(std::pair(std::vector(mine, mine + total), std::vector<std::byte>(total)));
    std::vector<MPI_Request> requests;
    requests.reserve(2 * peers.size());
    for (ptrdiff_t at = 0; const int peer : peers) {
        check(PMPI_Irecv(in.data() + at, bytes, MPI_BYTE, peer, swap_tag, comm_,
                         &requests.emplace_back()),
              "MPI_Irecv");
        check(PMPI_Isend(out.data() + at, bytes, MPI_BYTE, peer, swap_tag, comm_,
                         &requests.emplace_back()),
              "MPI_Isend");
        at += bytes;
    }
    for (size_t index = 0; index < requests.size(); ++index)
        wait_for(requests[index], peers[index / 2]);
    std::ranges::copy(in, theirs);
}

} // namespace sheaf::mpi
