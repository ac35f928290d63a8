#include "mpi/exchange/exchange.hpp"

#include <utility>

namespace sheaf::mpi {
namespace {

// Sets a flag if its scope ends by an exception.
class FailureFlag {
public:
    explicit FailureFlag(bool &tripped) : tripped_(tripped) { tripped_ = true; }
    void disarm() const { tripped_ = false; }

private:
    bool &tripped_;
};

std::vector<const void *> buffers_of(const MessageList &list) {
    std::vector<const void *> buffers(static_cast<size_t>(list.slots));
    for (const Message &message : list.messages)
        buffers[message.slot] = message.buffer;
    return buffers;
}

void check_buffers(const MessageList &list, int64_t count, const void *const *buffers,
                   const char *name) {
    if (buffers == nullptr)
        return;
    if (count != list.slots)
        fail(SHEAF_ERR_ARGUMENT, name, " holds ", count, " buffers, and must hold ", list.slots);
    for (Message message : list.messages)
        try {
            message.buffer = buffers[message.slot];
            if (message.peer != MPI_PROC_NULL)
                message.validate();
        } catch (const Failure &failure) {
            fail(failure.status(), name, '[', message.slot, "]: ", failure.what());
        }
}

} // namespace

Exchange::Exchange(MPI_Comm comm, Queue *queue,
                   const std::function<Description(const Group &)> &describe)
    : group_(comm) {
    RankCapabilities capabilities;
    group_.agree_on_error([&] {
        CallStreams(queue).refuse_capture("creating an exchange");
        Description description = describe(group_);
        sends_.given = std::move(description.sends);
        receives_.given = std::move(description.receives);
        if (queue != nullptr)
            queue_ = Queue::naming(queue->device());
        DeviceFinder finder(queue);
        for (const Direction *direction : {&sends_, &receives_})
            for (const Message &message : direction->given.messages)
                if (message.peer != MPI_PROC_NULL)
                    finder.add(message);
        device_ = finder.device();
        capabilities = RankCapabilities::of_this_rank(device_);
    });
    Matching matching =
        match(group_, capabilities, sends_.given.messages, receives_.given.messages);
    sends_.places = std::move(matching.sends);
    receives_.places = std::move(matching.receives);
    try {
        channel_.connect(device_, capabilities, matching.peers);
        group_.agree_on_error([&] {
            for (const auto &[peer, link] : channel_.links().by_peer())
                all_links_.push_back(link.get());
            constants_ = Constants(receives_.given.messages, receives_.places, device_);
            prepare(sends_);
            prepare(receives_);
        });
    } catch (const Failure &) {
        channel_.disconnect();
        throw;
    }
}

Exchange::~Exchange() {
    if (broken_)
        channel_.abandon_buffers();
}

std::vector<PackedMove> Exchange::packed_moves(const Direction &direction, size_t phase) const {
    return &direction == &sends_
               ? send_moves(direction.given.messages, direction.places, channel_.links(), phase)
               : receive_moves(direction.given.messages, direction.places, channel_.links(),
                               constants_, phase);
}

void Exchange::prepare(Direction &direction) {
    std::vector<Allocation> buffers{constants_.allocation()};
    bool alternates = false;
    for (const Link *link : all_links_) {
        std::ranges::copy(link->allocations(), std::back_inserter(buffers));
        alternates |= link->transport() == SHEAF_TRANSPORT_IPC;
    }
    for (size_t phase = 0; phase < (alternates ? phases : 1); ++phase)
        if (const std::vector<PackedMove> all = packed_moves(direction, phase); !all.empty())
            direction.plans.push_back(device_ != nullptr ? gpu_pack_plan(all, device_, buffers)
                                                         : host_pack_plan(all, queue_.get()));
}

void Exchange::assign(Direction &direction, std::span<const void *const> buffers) {
    for (Message &message : direction.given.messages)
        message.buffer = buffers[message.slot];
    for (size_t phase = 0; phase < direction.plans.size(); ++phase)
        direction.plans[phase]->rebind(packed_moves(direction, phase));
}

void Exchange::rebind(int64_t send_count, const void *const *sends, int64_t receive_count,
                      const void *const *receives) {
    admit(CallStreams(nullptr), "a rebind");
    if (started_)
        fail(SHEAF_ERR_ARGUMENT, "exchange is started, and must be finished first");
    check_buffers(sends_.given, send_count, sends, "sends");
    check_buffers(receives_.given, receive_count, receives, "receives");
    const auto old_sends = buffers_of(sends_.given), old_receives = buffers_of(receives_.given);
    try {
        if (sends != nullptr)
            assign(sends_, {sends, old_sends.size()});
        if (receives != nullptr)
            assign(receives_, {receives, old_receives.size()});
    } catch (...) {
        const FailureFlag half_bound(broken_);
        assign(sends_, old_sends);
        assign(receives_, old_receives);
        half_bound.disarm();
        throw;
    }
}

void Exchange::admit(const CallStreams &streams, const char *what) const {
    if (broken_)
        fail(SHEAF_ERR_ARGUMENT, "exchange failed earlier, and can only be freed");
    if (const Queue *queue = streams.queue();
        queue != nullptr && device_ != nullptr && queue->device() != device_)
        fail(SHEAF_ERR_ARGUMENT, "queue belongs to device ", device_number(queue->device()),
             ", but the exchange runs on GPU ", device_->number());
    streams.refuse_capture(what);
}

// Without a queue, or on the host, the work is over when the call's streams have settled.
Stream *Exchange::queued_on(const CallStreams &streams) const {
    return device_ != nullptr && streams.queue() != nullptr ? streams.queue()->stream() : nullptr;
}

void Exchange::start(Queue *queue) {
    CallStreams streams = CallStreams::ordering_pageable(queue);
    admit(streams, "an exchange");
    if (started_)
        fail(SHEAF_ERR_ARGUMENT, "exchange is already started");
    const FailureFlag half_started(broken_);
    channel_.begin_step(all_links_);
    if (PackPlan *plan = sends_.at(step_)) {
        if (device_ != nullptr)
            channel_.before_pack(streams.stream(*device_));
        plan->pack(streams);
        channel_.after_pack(queued_on(streams));
        report_ = streams.settle();
    }
    channel_.launch();
    started_ = true;
    half_started.disarm();
}

bool Exchange::try_to_finish(CallStreams &streams) {
    if (!started_) {
        PendingOperation::advance_all();
        return true;
    }
    const FailureFlag half_finished(broken_);
    const bool arrived = channel_.poll();
    if (PackPlan *plan = receives_.at(step_)) {
        if (arrived && device_ != nullptr)
            channel_.before_unpack(streams.stream(*device_));
        if (plan->unpack(streams, arrived))
            channel_.after_unpack(queued_on(streams));
    }
    if (arrived) {
        started_ = false;
        ++step_;
    }
    // Bad indices are told at the end, when they can no longer keep a peer waiting.
    streams.report(std::exchange(report_, {}));
    report_ = streams.settle();
    half_finished.disarm();
    if (arrived) {
        report_ = {};
        streams.finish();
    }
    return arrived;
}

bool Exchange::test(Queue *queue) {
    CallStreams streams = CallStreams::ordering_pageable(queue);
    admit(streams, "an exchange");
    return try_to_finish(streams);
}

void Exchange::finish(Queue *queue) {
    CallStreams streams = CallStreams::ordering_pageable(queue);
    admit(streams, "an exchange");
    wait_until([&] { return try_to_finish(streams); });
}

sheaf_transport Exchange::transport(int peer) const {
    const auto found = channel_.links().by_peer().find(peer);
    if (found == channel_.links().by_peer().end())
        fail(SHEAF_ERR_ARGUMENT, "peer is ", peer, ", with whom the exchange has no message");
    return found->second->transport();
}

void Exchange::close() {
    if (finalized()) {
        broken_ |= !channel_.drain() || started_;
        return;
    }
    require_running();
    group_.agree_on_error([&] {
        if (started_ && !broken_)
            fail(SHEAF_ERR_ARGUMENT, "exchange is started, and must be finished first");
        broken_ |= !channel_.drain();
    });
    channel_.disconnect();
}

} // namespace sheaf::mpi
