#include "mpi/exchange/exchange.hpp"

#include <utility>

namespace sheaf::mpi {

Exchange::Exchange(MPI_Comm comm, Queue *queue,
                   const std::function<Description(const Group &)> &describe,
                   const std::function<void(const Group &)> &prepare)
    : group_(comm) {
    if (prepare)
        prepare(group_);
    group_.agree_on_error([&] {
        CallStreams(queue).refuse_capture("creating an exchange");
        read(describe(group_), queue);
        capabilities_ = RankCapabilities::of_this_rank(device_);
        capabilities_.for_streams =
            device_ != nullptr && (options_.enqueued || options_.progress_thread);
        capabilities_.shares_buffers = options_.share_with != nullptr;
        capabilities_.stream_signals = true;
    });
    Matching matching = match(group_, capabilities_, sends_.given.messages,
                              receives_.given.messages, options_.direct_copy);
    sends_.places = std::move(matching.sends);
    receives_.places = std::move(matching.receives);
    try {
        channel_.connect(device_, capabilities_, matching.peers);
        group_.agree_on_error([&] { prepare_links(); });
        try {
            group_.agree_on_error([&] {
                channel_.require_streams();
                require_only_launches();
            });
        } catch (const Failure &failure) {
            if (failure.status() != SHEAF_ERR_UNSUPPORTED)
                throw;
            why_not_enqueued_ = failure.what();
        }
    } catch (const Failure &) {
        channel_.disconnect();
        throw;
    }
}

Exchange::~Exchange() {
    if (!steps_.broken || device_ == nullptr)
        return;
    // Queued kernels may still read the plans' tables.
    abandon(std::move(sends_.plan));
    abandon(std::move(receives_.plan));
}

void Exchange::read(Description description, Queue *queue) {
    sends_.given = std::move(description.sends);
    receives_.given = std::move(description.receives);
    options_ = description.options;
    options_.progress_thread |= settings().progress_thread;
    if (queue != nullptr)
        queue_ = Queue::naming(queue->device());
    DeviceFinder finder(queue);
    for (const Direction *direction : {&sends_, &receives_})
        for (const Message &message : direction->given.messages)
            if (message.peer != MPI_PROC_NULL)
                finder.add(message);
    device_ = finder.device();
    wait_for_constant_lists(queue);

    const Exchange *other = options_.share_with;
    if (other == nullptr)
        return;
    if (other->steps_.broken || other->channel_.shared().failure.failed())
        fail(SHEAF_ERR_ARGUMENT, "share_with failed earlier, and can only be freed");
    // A rank may have no data in one of the two, and then that one has no GPU.
    if (other->device_ == device_)
        channel_.share_with(other->channel_);
    else if (other->device_ != nullptr && device_ != nullptr)
        fail(SHEAF_ERR_ARGUMENT, "share_with runs on GPU ", other->device_->number(),
             ", and this exchange on GPU ", device_->number());
}

void Exchange::prepare_links() {
    copies_directly_ = std::ranges::any_of(
        receives_.places, [](const Place &place) { return place.direct_from != nullptr; });
    const auto has_count = [](const Message &message) {
        return message.received != nullptr || message.indices.count != nullptr;
    };
    if (std::ranges::any_of(sends_.given.messages, has_count) ||
        std::ranges::any_of(receives_.given.messages, has_count) ||
        std::ranges::any_of(receives_.places, &Place::count_width)) {
        zero_ = MessageBuffer(Pool::Use::device, sizeof(int64_t), device_);
        zero_.write(0, std::array<std::byte, sizeof(int64_t)>{});
    }
    prepare_plans();
    if (options_.enqueued)
        channel_.prepare_for_streams();
    if (options_.progress_thread && (device_ == nullptr || device_->capabilities.waits_on_flags) &&
        channel_.links().peer_over(SHEAF_TRANSPORT_STAGED)) {
        channel_.require_progress_thread();
        channel_.use_progress_thread();
    }
}

PackedMoves Exchange::packed_moves(Direction &direction) {
    direction.counts.resize(direction.places.size());
    return (&direction == &sends_ ? send_moves : receive_moves)({direction.given.messages,
                                                                 direction.places, direction.counts,
                                                                 channel_.links(), zero_.data()});
}

void Exchange::prepare_plans() {
    std::vector<Allocation> buffers = steps_.list_links();
    buffers.push_back(zero_.allocation());
    for (Direction *direction : {&sends_, &receives_}) {
        direction->plan.reset();
        direction->plan =
            steps_.plan(packed_moves(*direction), direction == &sends_, buffers, queue_.get());
    }
}

void Exchange::wait_for_constant_lists(Queue *queue) const {
    if (device_ != nullptr &&
        std::ranges::any_of(receives_.given.messages, &IndexList::constant, &Message::indices))
        CallStreams(queue).stream(*device_).wait();
}

void Exchange::admit(const CallStreams &streams) const {
    if (steps_.broken)
        fail(SHEAF_ERR_ARGUMENT, "exchange failed earlier, and can only be freed");
    channel_.shared().failure.throw_if_failed();
    if (const Queue *queue = streams.queue();
        queue != nullptr && device_ != nullptr && queue->device() != device_)
        fail(SHEAF_ERR_ARGUMENT, "queue belongs to device ", device_number(queue->device()),
             ", but the exchange runs on GPU ", device_->number());
}

void Exchange::admit_start(const CallStreams &streams) const {
    admit(streams);
    if (steps_.under_way())
        fail(SHEAF_ERR_ARGUMENT, "exchange is already started");
    if (channel_.shared().order.busy)
        fail(SHEAF_ERR_ARGUMENT, "an exchange that shares its message buffers is started and not "
                                 "finished, or has failed");
}

void Exchange::admit_finish(const CallStreams &streams, Started kind) const {
    admit(streams);
    if (steps_.under_way() && started_by_ != kind)
        fail(SHEAF_ERR_ARGUMENT, "the step was begun by ",
             kind == Started::blocking
                 ? "sheaf_exchange_enqueue_start, so sheaf_exchange_enqueue_finish"
                 : "sheaf_exchange_start, so sheaf_exchange_finish",
             " must end it");
}

void Exchange::require_only_launches() const {
    for (const Direction *direction : {&sends_, &receives_})
        if (device_ != nullptr && direction->plan && !direction->plan->only_launches())
            fail(
                SHEAF_ERR_UNSUPPORTED, "a ", direction == &sends_ ? "send" : "receive",
                " needs the host, for pageable memory, a second GPU, or long double or 128-bit "
                "float arithmetic; keep all buffers, lists and counts in device, managed or pinned "
                "memory, or use the blocking calls");
}

void Exchange::begin(CallStreams &streams, Started kind) {
    started_by_ = kind;
    steps_.begin(streams, {sends_.plan.get()},
                 {.on_stream = kind == Started::enqueued && on_stream(streams.queue()),
                  .reads_later = copies_directly_});
}

void Exchange::start(Queue *queue) {
    CallStreams streams = CallStreams::ordering_pageable(queue);
    admit_start(streams);
    streams.refuse_capture("sheaf_exchange_start, unlike sheaf_exchange_enqueue_start,");
    begin(streams, Started::blocking);
}

void Exchange::start_and_post(Queue *queue) {
    admit_start(CallStreams(queue));
    channel_.stage_whole();
    start(queue);
    const FailureFlag half_posted(steps_.broken);
    wait_until([&] { return channel_.poll() || channel_.posted(); }, [&] { channel_.give_up(); });
    half_posted.disarm();
}

bool Exchange::test(Queue *queue) {
    CallStreams streams = CallStreams::ordering_pageable(queue);
    admit_finish(streams, Started::blocking);
    streams.refuse_capture("a test of an exchange");
    return steps_.try_to_finish(streams, {receives_.plan.get()}, true);
}

void Exchange::finish(Queue *queue) {
    CallStreams streams = CallStreams::ordering_pageable(queue);
    admit_finish(streams, Started::blocking);
    streams.refuse_capture("sheaf_exchange_finish, unlike sheaf_exchange_enqueue_finish,");
    steps_.finish(streams, {receives_.plan.get()});
}

void Exchange::enqueue_start(Queue *queue) {
    CallStreams streams = CallStreams::ordering_pageable(queue);
    admit_start(streams);
    if (!why_not_enqueued_.empty())
        fail(SHEAF_ERR_UNSUPPORTED, why_not_enqueued_.c_str());
    if (on_stream(queue)) {
        require_only_launches();
        channel_.use_progress_thread();
    } else if (sends_.plan || receives_.plan) {
        streams.refuse_capture("an exchange of host memory");
    }
    begin(streams, Started::enqueued);
}

void Exchange::enqueue_finish(Queue *queue) {
    CallStreams streams = CallStreams::ordering_pageable(queue);
    admit_finish(streams, Started::enqueued);
    if (!steps_.under_way())
        return;
    if (steps_.on_stream() && queue == nullptr)
        fail(SHEAF_ERR_ARGUMENT, "queue is null, but the step was enqueued on one");
    if (!steps_.on_stream() && (sends_.plan || receives_.plan))
        streams.refuse_capture("the finish of a step that began on the host");
    steps_.finish(streams, {receives_.plan.get()});
}

sheaf_transport Exchange::transport(int peer) const {
    const auto found = channel_.links().by_peer().find(peer);
    if (found == channel_.links().by_peer().end())
        fail(SHEAF_ERR_ARGUMENT, "peer is ", peer, ", with whom the exchange has no message");
    return found->second->transport();
}

void Exchange::describe(sheaf_exchange_info &info) const {
    const BufferSet &buffers = channel_.shared().buffers;
    info.device_bytes = buffers.bytes(true);
    info.host_bytes = buffers.bytes(false);
    info.why_not_enqueued = why_not_enqueued_.empty() ? nullptr : why_not_enqueued_.c_str();
    info.can_enqueue = why_not_enqueued_.empty() ? 1 : 0;
}

void Exchange::close() {
    if (finalized()) {
        steps_.broken |= !channel_.drain() || steps_.under_way();
        return;
    }
    require_running();
    try {
        group_.agree_on_error([&] {
            if (steps_.under_way() && !steps_.broken && !channel_.shared().failure.failed())
                fail(SHEAF_ERR_ARGUMENT, "exchange is started, and must be finished first");
            steps_.broken |= !channel_.drain();
        });
    } catch (const Failure &failure) {
        steps_.broken |= failure.status() == SHEAF_ERR_TIMEOUT;
        throw;
    }
    channel_.disconnect();
}

} // namespace sheaf::mpi
