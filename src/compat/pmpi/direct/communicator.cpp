#include "compat/pmpi/direct/communicator.hpp"

#include "compat/pmpi/group.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

namespace sheaf::pmpi {
namespace {

// MPI's translation of all ranks takes a time that grows with the square of their number.
constexpr int most_members = 4096, most_prepared = 256;

// MPI_UNDEFINED for those outside the job.
std::vector<int> translated(MPI_Comm comm, bool inter, const std::vector<int> &ranks) {
    MPI_Group from = MPI_GROUP_NULL, to = MPI_GROUP_NULL;
    std::vector<int> result(ranks.size());
    check_mpi(inter ? PMPI_Comm_remote_group(comm, &from) : PMPI_Comm_group(comm, &from));
    check_private(PMPI_Comm_group(job->comm, &to));
    const int code = PMPI_Group_translate_ranks(from, static_cast<int>(ranks.size()), ranks.data(),
                                                to, result.data());
    check_mpi(PMPI_Group_free(&from));
    check_mpi(PMPI_Group_free(&to));
    check_mpi(code);
    return result;
}

} // namespace

std::shared_ptr<Communicator> Communicator::of(MPI_Comm comm) {
    using Kept = std::shared_ptr<Communicator>;
    static int key = MPI_KEYVAL_INVALID;
    const auto drop = [](MPI_Comm, int, void *kept, void *) -> int {
        delete static_cast<Kept *>(kept);
        return MPI_SUCCESS;
    };
    const std::scoped_lock lock(job->mutex);
    if (key == MPI_KEYVAL_INVALID)
        check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, drop, &key, nullptr));
    Kept *kept = nullptr;
    int found = -1;
    check_mpi(PMPI_Comm_get_attr(comm, key, static_cast<void *>(&kept), &found));
    check_mpi(found >= 0 ? MPI_SUCCESS : MPI_ERR_COMM); // see first_answer
    if (found != 0)
        return *kept;
    auto made = std::make_unique<Kept>(std::make_shared<Communicator>(comm));
    check_mpi(PMPI_Comm_set_attr(comm, key, made.get()));
    return *made.release();
}

std::optional<int> Communicator::job_rank(int peer) {
    const std::scoped_lock lock(job->mutex);
    auto known = job_ranks_.find(peer);
    if (known == job_ranks_.end()) {
        const Group group(comm_);
        if (peer < 0 || peer >= group.peers.count)
            return std::nullopt;
        known = job_ranks_.emplace(peer, translated(comm_, group.inter, {peer})[0]).first;
    }
    return known->second != MPI_UNDEFINED ? std::optional(known->second) : std::nullopt;
}

void Communicator::prepare(MPI_Comm comm) {
    if (comm != MPI_COMM_NULL && Group(comm).size <= most_prepared)
        of(comm)->members(true);
}

// It needs no lock, since MPI lets only one thread at a time call a communicator's collectives.
const Communicator::Members *Communicator::members(bool may_wait) {
    if (!may_wait || std::exchange(asked_, true))
        return members_ ? &*members_ : nullptr;
    const Group group(comm_);
    if (group.inter || group.size > most_members)
        return nullptr;
    std::vector<int> ranks(static_cast<size_t>(group.size));
    std::iota(ranks.begin(), ranks.end(), 0);
    ranks = translated(comm_, false, ranks);
    if (std::ranges::count(ranks, MPI_UNDEFINED) > 0)
        return nullptr;
    static std::atomic<uint64_t> serial;
    const Member own{job->rank, job->collective_tag(serial++), Neighbours(comm_).repeat() ? 1 : 0};
    Members made{std::vector<Member>(ranks.size()), group.rank,
                 std::ranges::all_of(ranks, [](int rank) { return job->on_node.contains(rank); })};
    check_mpi(PMPI_Allgather(&own, 3, MPI_INT, made.all.data(), 3, MPI_INT, comm_));
    made.neighbours_repeat = std::ranges::any_of(made.all, &Member::has_a_neighbour_twice);
    return &members_.emplace(std::move(made));
}

} // namespace sheaf::pmpi
