// Takes a channel through its steps, with the plans that pack and unpack its message buffers.
#pragma once

#include "mpi/channel.hpp"
#include "mpi/exchange/pack_plan.hpp"

namespace sheaf::mpi {

// Sets a flag if its scope ends by an exception.
class FailureFlag {
public:
    explicit FailureFlag(bool &tripped) : tripped_(tripped) { tripped_ = true; }
    void disarm() const { tripped_ = false; }

private:
    bool &tripped_;
};

class Steps {
public:
    struct Run {
        PackPlan *plan; // null if nothing moves
        Displacements displacements{};
    };

    explicit Steps(const Group &group, int number = 0) : channel(group, number) {}
    Steps(const Steps &) = delete;
    Steps &operator=(const Steps &) = delete;
    ~Steps();

    // Whenever the links have changed. Returns the memory of their message buffers.
    std::vector<Allocation> list_links();

    // `buffers` is the library's own memory that the moves touch. On the host, `queue` is as in
    // host_pack_plan.
    [[nodiscard]] std::unique_ptr<PackPlan> plan(PackedMoves moves, bool packing,
                                                 const std::vector<Allocation> &buffers,
                                                 const Queue *queue) const;

    struct Manner {
        bool on_stream = false;
        bool reads_later = false; // the unpack reads some of the caller's sends itself
        bool keeps_queue = false; // as in a channel's step
    };
    void begin(CallStreams &streams, Run pack, Manner manner);

    // True once no step is under way. With `in_parts`, the host unpacks what has come so far.
    bool try_to_finish(CallStreams &streams, Run unpack, bool in_parts);
    void finish(CallStreams &streams, Run unpack);

    [[nodiscard]] bool under_way() const { return under_way_; }
    // Whether the stream, and not the host, waits for the peers of the last step that began.
    [[nodiscard]] bool on_stream() const { return on_stream_; }

    Channel channel;
    bool broken = false; // a step failed halfway, and MPI or a peer may still use its buffers

private:
    std::vector<Link *> links_;
    bool under_way_ = false, on_stream_ = false;
    IndexReport report_{};
};

} // namespace sheaf::mpi
