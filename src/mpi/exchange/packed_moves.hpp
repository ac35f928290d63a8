// Turns matched messages into moves to and from their links' message buffers.
#pragma once

#include "mpi/exchange/match.hpp"
#include "mpi/exchange/pack_plan.hpp"

namespace sheaf::mpi {

// What the moves of one direction are made from. They borrow the messages' types, the links'
// selectors, and `counts`, which has room for one of each message and is filled with them.
struct PlacedMessages {
    std::span<const Message> messages;
    std::span<const Place> places;
    std::span<ListCount> counts;
    const Links &links;
    // Eight bytes of 0 in the exchange's memory, for the count from MPI_PROC_NULL and for the high
    // half of a 32-bit count. Only exchanges with counts have them.
    const std::byte *zero;
};

PackedMoves send_moves(const PlacedMessages &sends);
PackedMoves receive_moves(const PlacedMessages &receives);

} // namespace sheaf::mpi
