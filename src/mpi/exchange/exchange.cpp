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
        links_->connect(group_, device_, capabilities, matching.peers);
        group_.agree_on_error([&] {
            constants_ = Constants(receives_.given.messages, receives_.places, device_);
            prepare(sends_);
            prepare(receives_);
        });
    } catch (const Failure &) {
        links_->disconnect(group_);
        throw;
    }
}

Exchange::~Exchange() {
    if (!withdraw() || broken_)
        abandon(std::move(links_));
}

std::vector<PackedMove> Exchange::packed_moves(const Direction &direction, size_t phase) const {
    return &direction == &sends_
               ? send_moves(direction.given.messages, direction.places, *links_, phase)
               : receive_moves(direction.given.messages, direction.places, *links_, constants_,
                               phase);
}

void Exchange::prepare(Direction &direction) {
    std::vector<Allocation> buffers{constants_.allocation()};
    bool alternates = false;
    for (const auto &[peer, link] : links_->by_peer()) {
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
std::unique_ptr<Event> Exchange::mark(CallStreams &streams) const {
    return device_ != nullptr && streams.queue() != nullptr ? streams.stream(*device_).record()
                                                            : nullptr;
}

void Exchange::start(Queue *queue) {
    CallStreams streams = CallStreams::ordering_pageable(queue);
    admit(streams, "an exchange");
    if (started_)
        fail(SHEAF_ERR_ARGUMENT, "exchange is already started");
    const FailureFlag half_started(broken_);
    for (const auto &[peer, link] : links_->by_peer())
        link->begin_step();
    if (PackPlan *plan = sends_.at(step_)) {
        if (unpacking_ &&
            links_->by_peer().contains(group_.rank())) // it reads this rank's own message buffer
            streams.stream(*device_).wait_event(*unpacking_);
        plan->pack(streams);
        packing_ = mark(streams);
        if (packing_)
            for (const auto &[peer, link] : links_->by_peer())
                link->wait_for_pack(*packing_);
        report_ = streams.settle();
    }
    tries_ = 0;
    launch();
    started_ = true;
    half_started.disarm();
}

bool Exchange::advance() {
    const auto visit = links_->visit_device();
    for (std::unique_ptr<Event> *event : {&packing_, &unpacking_})
        if (*event && (*event)->done())
            event->reset();
    bool complete = true;
    for (const auto &[peer, link] : links_->by_peer())
        complete &= link->advance(packing_ ? 0 : INT64_MAX, !unpacking_);
    // A link may wait without MPI, for a peer that is blocked on one of the caller's own messages.
    if (!complete && ++tries_ >= eager_tries)
        group_.drive_progress();
    return complete;
}

// This rank's own message buffer, and those that links copy into, may still be being written.
void Exchange::wait_for_receive_buffers(CallStreams &streams) const {
    if (packing_)
        streams.stream(*device_).wait_event(*packing_);
    for (const auto &[peer, link] : links_->by_peer())
        if (Event *filling = link->filling())
            streams.stream(*device_).wait_event(*filling);
}

bool Exchange::try_to_finish(CallStreams &streams) {
    if (!started_) {
        advance_all();
        return true;
    }
    const FailureFlag half_finished(broken_);
    const bool arrived = poll();
    if (PackPlan *plan = receives_.at(step_)) {
        if (arrived)
            wait_for_receive_buffers(streams);
        if (plan->unpack(streams, arrived))
            unpacking_ = mark(streams);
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
    const auto found = links_->by_peer().find(peer);
    if (found == links_->by_peer().end())
        fail(SHEAF_ERR_ARGUMENT, "peer is ", peer, ", with whom the exchange has no message");
    return found->second->transport();
}

void Exchange::close() {
    const auto drain = [&] {
        for (const std::unique_ptr<Event> *event : {&packing_, &unpacking_})
            try {
                if (*event)
                    (*event)->wait();
            } catch (const Failure &) { // the device was reset, or has failed
                broken_ = true;
            }
    };
    if (finalized()) {
        broken_ |= started_;
        return drain();
    }
    require_running();
    group_.agree_on_error([&] {
        if (started_ && !broken_)
            fail(SHEAF_ERR_ARGUMENT, "exchange is started, and must be finished first");
        withdraw();
        drain();
    });
    links_->disconnect(group_);
}

} // namespace sheaf::mpi
