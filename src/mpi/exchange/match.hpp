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
    int64_t count_width = 0;              // 0 unless it varies
    const Message *direct_from = nullptr; // the send, if the message is one direct copy
};

struct Matching {
    std::map<int, Peer> peers;
    std::vector<Place> sends, receives; // as listed
};

// Collective. With `direct_copy`, most messages to the rank itself have no packed bytes. If the
// group is a pair, it matches only the messages between those two.
Matching match(const Group &group, const RankCapabilities &capabilities,
               std::span<const Message> sends, std::span<const Message> receives, bool direct_copy);

} // namespace sheaf::mpi
