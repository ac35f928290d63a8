// Shares the GPUs of a node among its ranks.
#pragma once

#include <array>
#include <span>
#include <vector>

namespace sheaf::topology {

// A GPU as one rank sees it. Ranks may see different ones, and number them differently.
struct Sighting {
    std::array<char, 16> pci_address;
    std::array<unsigned char, 16> uuid; // tells apart the instances of one card
    int distance;
};

// For each rank, the index of its GPU among its own sightings, or -1 if it has none. The loads are
// as even as they can be; within that, the distances are least; within that, neighbouring ranks
// share a GPU, and GPUs are taken in the order in which the ranks number them.
std::vector<int> assign(std::span<const std::vector<Sighting>> ranks);

} // namespace sheaf::topology
