// Runs the moves between an exchange's buffers and its boxes, for one direction and one phase.
#pragma once

#include "engine/move.hpp"
#include "engine/queue.hpp"
#include "mpi/transport/link.hpp"

namespace sheaf::mpi {

// A move of at least one byte, and where its packed side lies.
struct Leg {
    Move move;
    Link *link; // null if that side is a constant
    int64_t begin;
};

class Schedule : public Interface {
public:
    // The same legs, with other buffers. After a failure the old ones stay.
    virtual void rebind(std::span<const Leg> legs) = 0;

    // The legs of each link are in the order of its stream.
    virtual void pack(CallStreams &streams) = 0;

    // Goes on in the legs' order, as far as it can. True once it has done all.
    virtual bool unpack(CallStreams &streams, bool all_arrived) = 0;
};

// One launch. `boxes` is the memory of the packed sides.
std::unique_ptr<Schedule> gpu_schedule(std::span<const Leg> legs, int device,
                                       std::vector<Location> boxes);

// In chunks, each of which travels while the next is moved. `queue` only names the device, and
// outlives it.
std::unique_ptr<Schedule> host_schedule(std::span<const Leg> legs, const Queue *queue);

} // namespace sheaf::mpi
