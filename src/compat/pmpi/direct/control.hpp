// The control messages between two ranks' interposers. Callers hold the job's mutex.
#pragma once

#include "compat/pmpi/direct/arena.hpp"

namespace sheaf::pmpi {

struct Control {
    enum class Kind : uint8_t {
        offer,      // "try to open this extent"
        accept,     // "I could, so send to me by IPC"
        descriptor, // "this payload lies in these extents, or follows in pieces"
        done,       // "I have read that payload"
        plain,      // "a message of this slot's length is never a header"
        mixed       // "with this tag it may be one or not"
    };
    struct Fields {
        Kind kind;
        int slot = -1;
        uint64_t serial = 0;
        int64_t bytes = 0, piece_bytes = 0;
        int tag = 0;
    };

    Fields fields;
    std::vector<Extent> extents{};
};

// It does not wait.
void send_control(int peer, const Control &message);

// The next one that has arrived, with its source.
std::optional<std::pair<int, Control>> receive_control();

// Collective. It returns how many are still to be received. From then on, none is sent.
int64_t close_control();

// After those were received.
void complete_controls();

} // namespace sheaf::pmpi
