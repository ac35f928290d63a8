// A star forest, and the channels over which its calls run.
#pragma once

#include "mpi/pattern/pattern_channel.hpp"

namespace sheaf::mpi {

// As in sheaf_pattern_reserve.
struct Reservation {
    int64_t entry_bytes;
    int64_t calls;
    bool enqueued;
};

// All ranks must take the same channel for a call, though they finish their calls in any order, and
// some may replay a graph while others make the call anew. So a call takes the first set of
// channels that is large enough, which no later set changes. Blocking calls take turns at that
// set's channels. Enqueued calls have sets of their own, of one channel each.
class Pattern : public Interface {
public:
    // Collective, and so is `connect`.
    Pattern(MPI_Comm comm, const Queue *queue, const std::function<Forest(const Group &)> &connect);

    // Collective. If `describe` throws on one rank, all fail.
    void reserve(const std::function<Reservation()> &describe, const Queue *queue);

    // It leaves `call` empty if the entries have no bytes.
    void start(std::optional<PatternCall> &call, const CallArrays &arrays, Queue *queue);

    void enqueue_start(const CallArrays &arrays, Queue *queue);
    void enqueue_finish(Queue *queue);

    void describe(sheaf_pattern_info &info) const;

    // Collective, and the last call.
    void close();

private:
    struct ChannelSet {
        PatternChannel::Capacity capacity;
        std::vector<PatternChannel *> channels{};
        size_t turn = 0;
    };

    void admit() const;
    void begin(std::optional<PatternCall> &call, const CallArrays &arrays, Queue *queue,
               bool enqueued);
    ChannelSet *set_for(int64_t entry_bytes, bool enqueued);
    [[nodiscard]] Device *device_for(const CallArrays &arrays, const Queue *queue) const;

    // These are collective.
    void require_alike(const Reservation &mine) const;
    ChannelSet &add_set(PatternChannel::Capacity capacity, Device *device);
    void add_channels(ChannelSet &set, Device *device);

    Group group_;
    std::shared_ptr<Forest> forest_;
    std::optional<Device *> device_; // if the creation's queue chose one
    int64_t calls_ = 2;              // that a set of channels carries at once
    std::list<PatternChannel> channels_;
    std::list<ChannelSet> sets_;
    std::optional<PatternCall> enqueued_;
};

} // namespace sheaf::mpi
