#include "compat/pmpi/direct/job.hpp"

#include "compat/pmpi/direct/communicator.hpp"
#include "compat/pmpi/direct/payload.hpp"
#include "compat/pmpi/settings.hpp"

#include <memory>
#include <random>
#include <vector>

namespace sheaf::pmpi {
namespace {

std::set<int> ranks_on_node(const Job &made) {
    MPI_Comm node = MPI_COMM_NULL;
    int size = 0;
    check_private(PMPI_Comm_split_type(made.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    check_private(PMPI_Comm_size(node, &size));
    std::vector<int> ranks(static_cast<size_t>(size));
    check_private(PMPI_Allgather(&made.rank, 1, MPI_INT, ranks.data(), 1, MPI_INT, node));
    check_private(PMPI_Comm_free(&node));
    return {ranks.begin(), ranks.end()};
}

} // namespace

Job *job;

void check_private(int code) {
    if (code == MPI_SUCCESS)
        return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    check_mpi(PMPI_Error_string(code, text.data(), &length));
    fail(std::string("a message of the interposer's own failed: ") + text.data());
}

void start_job(bool possible) {
    constexpr int64_t largest_threshold = int64_t{1} << 50;
    std::random_device entropy;
    std::uniform_int_distribution<int64_t> any;
    std::array<int64_t, 4> agreed{possible ? 0 : 1, settings().threshold, any(entropy),
                                  any(entropy)};
    check_mpi(PMPI_Allreduce(MPI_IN_PLACE, agreed.data(), agreed.size(), MPI_INT64_T, MPI_MAX,
                             MPI_COMM_WORLD));
    if (agreed[0] != 0)
        return;
    auto made = std::make_unique<Job>();
    made->threshold = std::min(agreed[1], largest_threshold);
    made->secret = {agreed[2], agreed[3]};
    const int *largest_tag = nullptr;
    int found = 0;
    check_mpi(
        PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void *>(&largest_tag), &found));
    made->tags = static_cast<uint64_t>(*largest_tag / 2);
    check_mpi(PMPI_Comm_dup(MPI_COMM_WORLD, &made->comm));
    check_mpi(PMPI_Comm_set_errhandler(made->comm, MPI_ERRORS_RETURN));
    check_private(PMPI_Comm_rank(made->comm, &made->rank));
    check_private(PMPI_Comm_size(made->comm, &made->size));
    made->on_node = ranks_on_node(*made);
    job = made.release();
    Communicator::prepare(MPI_COMM_WORLD);
}

void finish_job() {
    if (job == nullptr)
        return;
    close_payloads();
    const std::unique_ptr<Job> ended(std::exchange(job, nullptr));
    check_private(PMPI_Comm_free(&ended->comm));
}

} // namespace sheaf::pmpi
