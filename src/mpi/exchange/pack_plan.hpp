// Runs the moves between an exchange's buffers and its message buffers, for one direction.
#pragma once

#include "engine/move.hpp"
#include "engine/queue.hpp"
#include "mpi/step_order.hpp"
#include "mpi/transport/link.hpp"

namespace sheaf::mpi {

// Moves of at least one byte each, and where their packed sides lie.
struct PackedMoves {
    struct Place {
        Link *link; // null if it has none
        int64_t begin;
    };

    std::vector<Move> moves; // apart, so that a plan can take them without a copy
    std::vector<Place> places;

    void add(const Move &move, Link *link, int64_t begin) {
        moves.push_back(move);
        places.push_back({link, begin});
    }
};

class PackPlan : public Interface {
public:
    // The same moves, with other buffers and perhaps other lists. After a failure the old ones
    // stay.
    virtual void rebind(const PackedMoves &packed_moves, bool new_lists) = 0;

    virtual void pack(CallStreams &streams, Displacements displacements) = 0;

    // Goes on in the moves' order, as far as it can. True once it has done all.
    virtual bool unpack(CallStreams &streams, Displacements displacements, bool all_arrived) = 0;

    // Whether it never makes the host wait for the stream.
    [[nodiscard]] virtual bool only_launches() = 0;
};

// One launch. `buffers` is the memory of the packed sides. `order` is that of the steps in which it
// runs, and it must be kept until they are over.
std::unique_ptr<PackPlan> gpu_pack_plan(PackedMoves packed_moves, Device *device,
                                        std::vector<Allocation> buffers, const StepOrder &order);

// In chunks, each of which travels while the next is moved. With `packing`, it takes the moves link
// by link, in the order of the packed bytes. `queue` only names the device, and outlives it.
std::unique_ptr<PackPlan> host_pack_plan(const PackedMoves &packed_moves, bool packing,
                                         const Queue *queue);

} // namespace sheaf::mpi
