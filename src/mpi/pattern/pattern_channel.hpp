// One channel of a pattern, with the plans of its calls. It carries one call at a time, in either
// direction, and of any entries up to a size.
#pragma once

#include "mpi/pattern/call_plans.hpp"

namespace sheaf::mpi {

class PatternCall;

class PatternChannel {
public:
    struct Capacity {
        int64_t entry_bytes;
        bool enqueued; // it serves the enqueued calls, and no others
    };

    // Collective.
    PatternChannel(const Group &group, int number, std::shared_ptr<Forest> forest, Device *device,
                   Capacity capacity);
    PatternChannel(const PatternChannel &) = delete;
    PatternChannel &operator=(const PatternChannel &) = delete;
    ~PatternChannel();

    [[nodiscard]] Device *device() const { return steps_.channel.device(); }
    [[nodiscard]] int64_t buffer_bytes(bool on_gpu) const {
        return steps_.channel.shared().buffers.bytes(on_gpu);
    }

    [[nodiscard]] bool failed() const {
        return steps_.broken || steps_.channel.shared().failure.failed();
    }
    void throw_if_failed() const;
    [[nodiscard]] bool has_calls() const { return calls_ > 0; }

    // The end, as in Channel. A rank that has given up on the others abandons its buffers instead.
    void drain();
    void disconnect() { steps_.channel.disconnect(); }
    void abandon() { steps_.broken = true; }

private:
    friend PatternCall;

    // An unpack from a spill buffer, which lies outside the order of the steps.
    struct SpilledUnpack {
        std::shared_ptr<Event> end;
        std::shared_ptr<CallPlans> plans;
        MessageBuffer buffer;
    };

    // All that queued work may read.
    struct InUse {
        std::shared_ptr<Forest> forest;
        std::vector<std::shared_ptr<CallPlans>> plans{}; // the most recently used last
        std::list<SpilledUnpack> spilled{};
    };

    // The queue that a call runs on here, given the caller's.
    [[nodiscard]] Queue *admit(Queue *queue) const;
    std::shared_ptr<CallPlans> plans_for(const CallArrays &arrays, const Queue *queue,
                                         Addresses targets);
    void forget_old_plans();
    void shorten(const CallArrays &arrays, int64_t entry_bytes);

    Steps steps_;
    std::vector<Allocation> buffers_;
    std::unique_ptr<InUse> in_use_;
    std::pair<int64_t, bool> shortened_to_{}; // an entry's bytes, and whether for a reduce
    PatternCall *current_ = nullptr;          // whose step is under way
    int64_t calls_ = 0;
    // Of the call that is being started.
    std::vector<ArrayKey> keys_;
    std::vector<uintptr_t> sources_;
};

// A broadcast or a reduce, from its start to its finish.
class PatternCall {
public:
    // If the channel's last call is not finished, it first waits for that one's data, and moves
    // that to a spill buffer.
    PatternCall(PatternChannel &channel, const CallArrays &arrays, int64_t entry_bytes,
                Queue *queue, bool enqueued);
    PatternCall(const PatternCall &) = delete;
    PatternCall &operator=(const PatternCall &) = delete;
    ~PatternCall();

    // Refuses a queue on which it cannot end, and leaves it as it is.
    void admit_end() const;
    void end_on(Queue *queue);

    // True once it has ended, as it has after a wait.
    bool end(bool wait);

    [[nodiscard]] int64_t received_bytes() const { return plans_->received_bytes(); }

private:
    [[nodiscard]] CallStreams streams() const { return CallStreams::ordering_pageable(queue_); }
    void leave_channel();
    void spill();
    void unpack_spilled();

    PatternChannel &channel_;
    Queue *queue_;
    std::vector<uintptr_t> targets_;
    std::shared_ptr<CallPlans> plans_;
    bool on_stream_ = false;
    MessageBuffer spill_;
};

} // namespace sheaf::mpi
