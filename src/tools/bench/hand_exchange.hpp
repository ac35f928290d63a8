// The exchange that an application would write by hand, round its own kernels.
#pragma once

#include "tools/bench/layouts.hpp"

#include <sheaf_mpi.hpp>

namespace sheaf::bench {

struct Parcel {
    int peer, tag;
    Layout layout; // one nest
};

// What a rank has in flight at once. Both lists are sorted by peer, and then by tag.
struct Round {
    MPI_Comm comm;
    std::byte *src, *dst;
    std::vector<Parcel> sends, receives;
};

// One kernel each way and one message for each peer; the unpack is left on the queue. IPC has one
// inbox, so it suits a ping-pong only. Making and destroying the result are collective.
std::function<void()> hand_exchange(const Round &round, sheaf_transport transport,
                                    const Queue &queue);

} // namespace sheaf::bench
