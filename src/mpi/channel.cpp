#include "mpi/channel.hpp"

#include <algorithm>
#include <ranges>

namespace sheaf::mpi {

Channel::~Channel() {
    if (!withdraw())
        abandon_buffers();
}

void Channel::abandon_buffers() noexcept {
    withdraw();
    watch_.reset();
    group_.never_free();
    abandon(std::move(links_));
}

void Channel::connect(Device *device, const RankCapabilities &mine,
                      const std::map<int, Peer> &peers) {
    device_ = device;
    links_->connect(group_, piece_tag + number_, device, mine, peers);
    only_shares_memory_ = device == nullptr && !links_->peer_over(SHEAF_TRANSPORT_STAGED) &&
                          !links_->peer_over(SHEAF_TRANSPORT_CUDA_AWARE);
}

void Channel::disconnect() try {
    watch_.reset();
    if (links_)
        links_->disconnect(group_);
} catch (...) {
    abandon_buffers();
    throw;
}

// The progress thread must not see the links change.
void Channel::reconnect(const Group &pair, const RankCapabilities &mine, const Peer &peer) {
    const bool watched = watch_ != nullptr, calls_mpi = watched && watch_->calls_mpi();
    const auto watch_again = [&] {
        if (watched)
            watch_ = std::make_unique<StreamWatch>(*links_, *flags_, calls_mpi);
    };
    watch_.reset();
    try {
        links_->reconnect(pair, device_, mine, peer, [&](Link &link) {
            if (staged_whole_)
                link.stage_whole();
            if (watched && link.transport() == SHEAF_TRANSPORT_STAGED)
                link.use_progress_thread();
        });
    } catch (...) {
        watch_again();
        throw;
    }
    watch_again();
}

void Channel::require_streams() const {
    if (device_ == nullptr || !links_->has_peers())
        return;
    if (!device_->capabilities.waits_on_flags)
        fail(SHEAF_ERR_UNSUPPORTED, "the streams of GPU ", device_->number(),
             " cannot wait for another rank; use the blocking calls");
    if (const auto peer = links_->peer_over(SHEAF_TRANSPORT_CUDA_AWARE))
        fail(SHEAF_ERR_UNSUPPORTED, "the transport to peer ", *peer,
             " is cuda-aware, which only the host can drive; create the exchange with "
             "SHEAF_EXCHANGE_ENQUEUED, and do not force cuda-aware");
    require_progress_thread();
}

void Channel::require_progress_thread() const {
    if (const auto peer = links_->peer_over(SHEAF_TRANSPORT_STAGED);
        peer && device_ != nullptr && !any_thread_may_call())
        fail(SHEAF_ERR_UNSUPPORTED, "the transport to peer ", *peer,
             " is staged, and its progress thread needs MPI_THREAD_MULTIPLE; ask "
             "MPI_Init_thread for that, or set SHEAF_TRANSPORT=nccl");
}

void Channel::stage_whole() {
    if (staged_whole_)
        return;
    for (const auto &[peer, link] : links_->by_peer())
        link->stage_whole();
    staged_whole_ = true;
}

void Channel::prepare_for_streams() {
    if (device_ == nullptr || !links_->has_peers())
        return;
    device_->prepare_for_waits();
    stage_whole();
}

void Channel::use_progress_thread() {
    if (uses_thread_ || device_ == nullptr || !links_->has_peers())
        return;
    prepare_for_streams();
    const bool calls_mpi = links_->peer_over(SHEAF_TRANSPORT_STAGED).has_value();
    if (calls_mpi || timeout_setting().count() > 0) {
        flags_ = &links_->add_flags(device_);
        for (const auto &[peer, link] : links_->by_peer())
            if (link->transport() == SHEAF_TRANSPORT_STAGED)
                link->use_progress_thread();
        watch_ = std::make_unique<StreamWatch>(*links_, *flags_, calls_mpi);
    }
    uses_thread_ = true;
}

bool Channel::enqueue_on(Queue *queue) {
    if (!step_.enqueued)
        return false;
    if (links_->has_peers())
        queue->watch(shared_->failure.for_queues());
    if (!queue->capturing())
        return false;
    shared_->order.captured_on(*queue);
    if (links_->has_peers())
        shared_->order.waits.captured_by(*queue->stream());
    return true;
}

StreamWork Channel::work_on(Stream &stream) const {
    return {stream, {shared_->cancelled.get()}, step_.enqueued, captured_};
}

// The last unpack may still read a buffer that this pack writes, or that the signal after it lets a
// peer write. A graph cannot wait for work outside it, so there the caller orders the steps.
void Channel::begin_step(const Step &step, Stream *stream, Queue *queue) {
    StepOrder &order = shared_->order;
    step_ = step;
    tries_ = 0;
    order.busy = true;
    captured_ = enqueue_on(queue);
    packing_ = nullptr;
    // Most finishes are on the start's queue, which orders them without an event.
    const bool records =
        !step.enqueued || captured_ || changes_queues_ || links_->nccl() != nullptr;
    start_queue_ = records ? nullptr : queue->tail();
    records_pack_ = records && (!step.keeps_queue || links_->has_peers());
    unpacking_ = captured_ ? nullptr : order.last_unpack;
    for (Link *link : step_.active)
        link->begin_step();
    from_host_ = stream == nullptr || (!step.packs && !step.enqueued && !order.ever_captured() &&
                                       std::ranges::none_of(step.active, &Link::needs_stream) &&
                                       (!unpacking_ || unpacking_->done()));
    if (from_host_)
        return;
    if (unpacking_ && order.last_unpack_on != stream->identity())
        stream->wait_event(*unpacking_);
    if (!step.enqueued && order.ever_captured()) {
        for (const auto &event : order.after_replays())
            stream->wait_event(*event);
        unpacking_ = stream->record(); // so that the host posts no receive before they are over
    }
    await(*stream, true);
}

void Channel::after_pack(Stream *stream) {
    start_captured_on_ = captured_ ? std::optional(stream->native()) : std::nullopt;
    if (from_host_) {
        std::ranges::for_each(step_.active, &Link::signal_from_host);
    } else {
        StreamWork work = work_on(*stream);
        for (Link *link : step_.active)
            link->signal(work);
        work.flush();
        if (records_pack_)
            packing_ = stream->record();
        if (!step_.enqueued && packing_)
            for (Link *link : step_.active)
                link->wait_for_pack(*packing_);
        if (NcclSession *nccl = links_->nccl())
            nccl->start(packing_.get(), captured_ ? stream : nullptr,
                        timed() ? reinterpret_cast<uint32_t *>(&flags_->on_device().awaiting_nccl)
                                : nullptr);
        if (watch_ && watch_->calls_mpi())
            progress_thread::wake();
    }
    if (only_shares_memory_)
        advance();
    else if (!step_.enqueued)
        launch();
}

// Its lock would be a tenth of a short step between two host ranks.
bool Channel::poll() {
    if (!only_shares_memory_)
        return progress();
    advance_all();
    return advance();
}

bool Channel::advance() {
    shared_->failure.throw_if_failed();
    if (!links_->has_peers()) // the streams order all that is left
        return true;
    const auto visit = links_->visit_device();
    for (std::shared_ptr<Event> *event : {&packing_, &unpacking_})
        if (*event && (*event)->done())
            event->reset();
    bool complete = true, posted = true;
    for (Link *link : step_.active) {
        complete &= link->advance(packing_ ? 0 : all_packed, !unpacking_);
        posted &= link->posted();
    }
    posted_.store(posted, std::memory_order_relaxed);
    // A link may wait without MPI, for a peer that is blocked on one of the caller's own messages.
    if (!complete && ++tries_ >= eager_tries)
        group_.drive_progress();
    return complete;
}

void Channel::give_up() try {
    withdraw();
    std::string awaited = Links::awaited(step_.active);
    if (packing_ || awaited.empty())
        awaited = "this rank's own pack, which follows earlier work on its queue";
    time_out(awaited);
} catch (const Failure &failure) {
    shared_->failure.set(failure);
    throw;
}

bool Channel::ends_on_stream() const {
    return step_.enqueued || from_host_ || packing_ ||
           std::ranges::any_of(step_.active, &Link::needs_stream);
}

// This rank's own buffer, and those that links copy into, may still be being written.
void Channel::before_unpack(Stream &stream, Queue *queue) {
    captured_ = enqueue_on(queue);
    if (captured_ != start_captured_on_.has_value() && links_->nccl() != nullptr)
        fail(SHEAF_ERR_UNSUPPORTED, "over NCCL, a start and its finish must be in the same graph");
    if (const auto started_on = std::move(start_queue_);
        started_on && started_on != queue->tail()) {
        packing_ = started_on->event();
        changes_queues_ = true;
    }
    if (packing_ && captured_ == start_captured_on_.has_value() &&
        start_captured_on_ != stream.native())
        stream.wait_event(*packing_);
    await(stream, false);
}

void Channel::await(Stream &stream, bool before_pack) {
    auto links = step_.active | std::views::filter([&](const Link *link) {
                     return link->awaits_before_pack() == before_pack;
                 });
    if (links.empty())
        return;
    StreamWork work = work_on(stream);
    work.enqueued |= before_pack; // the step before may have been
    if (timed()) {
        uint8_t *const awaiting = &flags_->on_device().awaiting_flags.first;
        stream.write_flag(reinterpret_cast<uint32_t *>(awaiting), 1);
        work.signals.push_back({.lower = awaiting});
    }
    if (watch_ && work.enqueued)
        work.cancellation.failed = &flags_->on_device().failed;
    Event *last_filling = nullptr;
    for (Link *link : links) {
        link->await(work);
        if (Event *filling = link->filling();
            filling != nullptr && std::exchange(last_filling, filling) != filling)
            stream.wait_event(*filling);
    }
    work.flush();
}

void Channel::after_unpack(Stream *stream) {
    StepOrder &order = shared_->order;
    order.busy = false;
    packing_ = unpacking_ = nullptr;
    if (stream == nullptr || captured_)
        return;
    order.last_unpack = stream->record();
    order.last_unpack_on = stream->identity();
    if (step_.enqueued && links_->has_peers())
        order.waits.end_by(order.last_unpack);
}

bool Channel::drain() {
    withdraw();
    try {
        if (packing_ && !start_captured_on_)
            packing_->wait();
        links_->wait_for_steps(!finalized());
    } catch (const Failure &) {
        return false;
    }
    return !shared_->failure.failed();
}

} // namespace sheaf::mpi
