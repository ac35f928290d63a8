#include "mpi/bind.hpp"

#include "backend/interface/backend.hpp"
#include "support/settings.hpp"
#include "topology/assign.hpp"
#include "topology/machine.hpp"

#include <bit>
#include <numeric>

namespace sheaf::mpi {
namespace {

using topology::Sighting;

std::vector<Sighting> visible_gpus() {
    const char *why_none = "";
    const int count = counted_backend() != nullptr ? counted_backend()->device_count(why_none) : 0;
    if (count == 0)
        return {};
    const topology::Machine machine;
    std::vector<Sighting> seen;
    for (int device = 0; device < count; ++device) {
        sheaf_device_info info{};
        counted_backend()->device(device).describe(info);
        seen.push_back({std::to_array(info.pci_address), std::to_array(info.uuid),
                        machine.distance_to(info.pci_address)});
    }
    return seen;
}

// Every rank is known to be here, so these calls may block.
int choose_on_node(const Group &group, const std::vector<Sighting> &mine) {
    MPI_Comm node = MPI_COMM_NULL;
    check(PMPI_Comm_split_type(group.comm(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node),
          "MPI_Comm_split_type");
    const std::unique_ptr<MPI_Comm, decltype(&PMPI_Comm_free)> owner(&node, PMPI_Comm_free);
    int rank = 0, size = 0;
    check(PMPI_Comm_rank(node, &rank), "MPI_Comm_rank");
    check(PMPI_Comm_size(node, &size), "MPI_Comm_size");

    constexpr int unit = sizeof(Sighting);
    const int my_bytes = unit * static_cast<int>(mine.size());
    std::vector<int> bytes(static_cast<size_t>(size)), offsets = bytes;
    check(PMPI_Allgather(&my_bytes, 1, MPI_INT, bytes.data(), 1, MPI_INT, node), "MPI_Allgather");
    std::exclusive_scan(bytes.begin(), bytes.end(), offsets.begin(), 0);
    std::vector<Sighting> all(static_cast<size_t>((offsets.back() + bytes.back()) / unit));
    if (all.empty())
        return SHEAF_DEVICE_HOST;
    check(PMPI_Allgatherv(mine.data(), my_bytes, MPI_BYTE, all.data(), bytes.data(), offsets.data(),
                          MPI_BYTE, node),
          "MPI_Allgatherv");

    std::vector<std::vector<Sighting>> ranks;
    for (size_t index = 0; index < bytes.size(); ++index)
        ranks.emplace_back(all.begin() + offsets[index] / unit,
                           all.begin() + (offsets[index] + bytes[index]) / unit);
    const int chosen = topology::assign(ranks)[static_cast<size_t>(rank)];
    return chosen >= 0 ? chosen : SHEAF_DEVICE_HOST;
}

} // namespace

int bind_device(const Group &group) {
    std::vector<Sighting> mine;
    group.agree_on_error([&] {
        settings();
        mine = visible_gpus();
    });
    const int device = choose_on_node(group, mine);
    group.agree_on_error([&] {
        if (device == SHEAF_DEVICE_HOST)
            return;
        counted_backend()->device(device).select();
        if (const Sighting &seen = mine[static_cast<size_t>(device)]; settings().log)
            log_line("rank ", group.rank(), " takes GPU ", device, " at ", seen.pci_address.data(),
                     ", distance ", seen.distance);
    });
    return device;
}

} // namespace sheaf::mpi
