#include "compat/pmpi/summary.hpp"

#include "compat/pmpi/errors.hpp"
#include "compat/pmpi/settings.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cinttypes>
#include <cstdio>

namespace sheaf::pmpi {
namespace {

constexpr std::array way_names{"staged in host memory", "staged in device memory",
                               "sent by IPC",           "sent in pipelined pieces",
                               "copied within a rank",  "reduced on the GPU"};

// For each way, the buffers and then their bytes.
std::array<std::atomic<int64_t>, 2 * way_names.size()> tallies;

} // namespace

void tally(Way way, int64_t bytes) {
    const size_t first = 2 * static_cast<size_t>(way);
    tallies[first].fetch_add(1, std::memory_order_relaxed);
    tallies[first + 1].fetch_add(bytes, std::memory_order_relaxed);
}

void print_summary() {
    const bool wanted = is_on("SHEAF_PMPI_SUMMARY"), together = is_on("SHEAF_PMPI_ALL_RANKS");
    int rank = 0;
    check_mpi(PMPI_Comm_rank(MPI_COMM_WORLD, &rank));
    std::array<int64_t, tallies.size()> own{};
    std::ranges::copy(tallies, own.begin());
    auto sums = own;
    if (together)
        check_mpi(PMPI_Reduce(own.data(), sums.data(), sums.size(), MPI_INT64_T, MPI_SUM, 0,
                              MPI_COMM_WORLD));
    if (!wanted || (together && rank != 0))
        return;
    const std::string who = together ? "all ranks" : "rank " + std::to_string(rank);
    for (size_t way = 0; way < way_names.size(); ++way)
        (void)std::fprintf(stderr,
                           "libsheaf_pmpi: %s: %-24s %10" PRId64 " buffers %16" PRId64 " bytes\n",
                           who.c_str(), way_names[way], sums[2 * way], sums[2 * way + 1]);
}

} // namespace sheaf::pmpi
