// What a rank moves in one step, and the memory that its steps take.
#pragma once

#include "engine/move.hpp"
#include "support/checked.hpp"

#include <map>
#include <vector>

namespace sheaf::mpi {

constexpr SideNames matrix_names{"a matrix", "count", "type", "offset"};

// One copy of a type, to or from another rank.
struct PanelMessage {
    int peer;
    const void *buffer;
    const Type *type;
    sheaf_op op = SHEAF_REPLACE;
};

// Both ends list the messages between them in the same order.
struct Step {
    std::vector<PanelMessage> sends, receives;
    std::vector<Move> with_sends, with_receives; // within this rank
};

// Of a message in the packed bytes for its peer, or of a panel in the workspace.
inline int64_t padded(int64_t bytes) {
    return checked_mul(divide_up(bytes, 256), 256, "a panel");
}

struct Room {
    int64_t out = 0, in = 0;

    bool operator==(const Room &) const = default;
};

struct Needs {
    int64_t panel_bytes = 0;
    std::map<int, Room> rooms; // by peer, for the largest step

    bool operator==(const Needs &) const = default;
};

} // namespace sheaf::mpi
