// Pairs each receive with its peer's send, and places both in the packed bytes between the two
// ranks.
#pragma once

#include "mpi/message.hpp"
#include "mpi/transport/links.hpp"

namespace sheaf::mpi {

// Where a message lies in its peer's packed bytes.
struct Place {
    int64_t begin = 0;
    int64_t count_at = 0;
    int64_t count_width = 0; // 0 unless it varies
};

struct Matching {
    std::map<int, Peer> peers;
    std::vector<Place> sends, receives; // as listed
};

// Collective.
Matching match(const Group &group, const RankCapabilities &capabilities,
               std::span<const Message> sends, std::span<const Message> receives);

} // namespace sheaf::mpi
