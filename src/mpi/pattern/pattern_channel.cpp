#include "mpi/pattern/pattern_channel.hpp"

#include "engine/route.hpp"
#include "support/checked.hpp"

namespace sheaf::mpi {

PatternChannel::PatternChannel(const Group &group, int number, std::shared_ptr<Forest> forest,
                               Device *device, Capacity capacity)
    : steps_(group, number) {
    RankCapabilities mine;
    std::vector<PackedLayout> layouts;
    group.agree_on_error([&] {
        in_use_ = std::make_unique<InUse>(InUse{forest});
        mine = RankCapabilities::of_this_rank(device);
        mine.for_streams = device != nullptr && device->capabilities.waits_on_flags &&
                           (capacity.enqueued || settings().progress_thread);
        mine.stream_signals = true;
        for (size_t peer = 0; peer < forest->peers.size(); ++peer) {
            const int64_t bytes = checked_mul(
                std::max(forest->roots.lists[peer].count(), forest->leaves.lists[peer].count()),
                capacity.entry_bytes, "a peer's data");
            checked_mul(bytes, 2 * phases, "the room for a peer's data");
            layouts.push_back({bytes, bytes, {}});
        }
    });
    std::map<int, Peer> peers;
    for (size_t peer = 0; const RankCapabilities &theirs :
                          group.sendrecv(forest->peers, std::vector(layouts.size(), mine))) {
        peers[forest->peers[peer]] = {theirs, layouts[peer], layouts[peer]};
        ++peer;
    }
    Channel &channel = steps_.channel;
    try {
        channel.connect(device, mine, peers);
        group.agree_on_error([&] {
            buffers_ = steps_.list_links();
            if (capacity.enqueued)
                channel.require_streams();
            if (capacity.enqueued ||
                (mine.for_streams && channel.links().peer_over(SHEAF_TRANSPORT_STAGED))) {
                channel.require_progress_thread();
                channel.use_progress_thread();
            }
        });
    } catch (const Failure &) {
        channel.disconnect();
        throw;
    }
}

PatternChannel::~PatternChannel() {
    if (steps_.broken && device() != nullptr)
        mpi::abandon(std::move(in_use_));
}

void PatternChannel::throw_if_failed() const {
    if (steps_.broken)
        fail(SHEAF_ERR_ARGUMENT, "pattern failed earlier, and can only be freed");
    steps_.channel.shared().failure.throw_if_failed();
}

void PatternChannel::drain() {
    steps_.broken |= !steps_.channel.drain() || steps_.under_way();
    try {
        if (!in_use_->spilled.empty())
            in_use_->spilled.back().end->wait();
    } catch (const Failure &) {
        steps_.broken = true;
    }
}

// A host queue has no work that a GPU would have to follow.
Queue *PatternChannel::admit(Queue *queue) const {
    if (queue == nullptr || device() == nullptr || queue->device() == device())
        return queue;
    if (queue->device() != nullptr)
        fail(SHEAF_ERR_ARGUMENT, "queue belongs to GPU ", queue->device()->number(),
             ", but the pattern runs on GPU ", device()->number());
    return nullptr;
}

std::shared_ptr<CallPlans> PatternChannel::plans_for(const CallArrays &arrays, const Queue *queue,
                                                     Addresses targets) {
    Forest &forest = *in_use_->forest;
    const Locator locator = locator_for(queue);
    PointerQuery query(locator, nullptr, nullptr);
    keys_.clear();
    sources_.clear();
    arrays.for_each([&](const CallArray &array) {
        keys_.push_back(ArrayKey::of(array, arrays.sources(forest), arrays.targets(forest),
                                     locator ? &query : nullptr));
        sources_.push_back(reinterpret_cast<uintptr_t>(array.source.buffer));
    });
    auto &all = in_use_->plans;
    const auto known = std::find_if(all.rbegin(), all.rend(), [&](const auto &plans) {
        return plans->serves(arrays.reducing, keys_);
    });
    if (known != all.rend()) {
        std::rotate(known.base() - 1, known.base(), all.end());
    } else {
        forget_old_plans();
        all.push_back(std::make_shared<CallPlans>(CallPlans::Setting{forest, steps_, buffers_},
                                                  arrays, keys_, !locator, sources_, targets));
    }
    return all.back();
}

// A graph may run its plans at any time.
void PatternChannel::forget_old_plans() {
    constexpr ptrdiff_t kept = 64;
    auto &all = in_use_->plans;
    if (std::ssize(all) < kept)
        return;
    const auto idle = [](const std::shared_ptr<CallPlans> &plans) {
        return plans.use_count() == 1 && !plans->captured &&
               (!plans->last_use || plans->last_use->done());
    };
    const auto recent = all.end() - (kept - 1);
    all.erase(std::remove_if(all.begin(), recent, idle), recent);
}

void PatternChannel::shorten(const CallArrays &arrays, int64_t entry_bytes) {
    if (const std::pair wanted(entry_bytes, arrays.reducing);
        std::exchange(shortened_to_, wanted) == wanted)
        return;
    Forest &forest = *in_use_->forest;
    for (size_t peer = 0; const auto &[rank, link] : steps_.channel.links().by_peer()) {
        link->shorten(arrays.sources(forest).lists[peer].count() * entry_bytes,
                      arrays.targets(forest).lists[peer].count() * entry_bytes);
        ++peer;
    }
}

PatternCall::PatternCall(PatternChannel &channel, const CallArrays &arrays, int64_t entry_bytes,
                         Queue *queue, bool enqueued)
    : channel_(channel), queue_(channel.admit(queue)), targets_(arrays.all.size() + 1) {
    for (size_t index = 0; index < arrays.all.size(); ++index)
        targets_[index] = reinterpret_cast<uintptr_t>(arrays.all[index].target.buffer);
    auto &spilled = channel.in_use_->spilled;
    while (!spilled.empty() && spilled.front().end->done())
        spilled.pop_front();
    plans_ = channel.plans_for(arrays, queue_, targets_);

    CallStreams on = streams();
    on_stream_ =
        enqueued && channel.device() != nullptr && queue_ != nullptr && plans_->only_launches();
    if (enqueued && !on_stream_ && plans_->moves_data())
        on.refuse_capture("a call of a pattern that runs on the host, or that has pageable memory, "
                          "a second GPU, or long double or 128-bit float arithmetic,");
    if (channel.current_ != nullptr)
        channel.current_->spill();

    const FailureFlag half_shortened(channel.steps_.broken);
    channel.shorten(arrays, entry_bytes);
    half_shortened.disarm();
    channel.steps_.begin(on, plans_->pack(arrays, channel.sources_),
                         {.on_stream = on_stream_, .keeps_queue = !enqueued});
    plans_->captured |= channel.steps_.channel.captured();
    channel.current_ = this;
    ++channel.calls_;
}

PatternCall::~PatternCall() {
    --channel_.calls_;
    if (channel_.current_ == this) {
        channel_.current_ = nullptr;
        channel_.steps_.broken |= channel_.steps_.under_way();
    }
    // Only after a failure, when its copy may still be queued.
    if (channel_.device() != nullptr && spill_.data() != nullptr)
        spill_.keep_for_good();
}

void PatternCall::admit_end() const {
    if (!on_stream_ && plans_->moves_data())
        streams().refuse_capture("the finish of a pattern's call that was not enqueued");
}

void PatternCall::end_on(Queue *queue) {
    queue = channel_.admit(queue);
    if (on_stream_ && queue == nullptr)
        fail(SHEAF_ERR_ARGUMENT,
             "queue is null or a host queue, but the call was enqueued on a GPU's");
    queue_ = queue;
}

// A test unpacks nothing early, since the rest might then have to come from a spill buffer.
bool PatternCall::end(bool wait) {
    channel_.throw_if_failed();
    if (channel_.current_ != this) {
        unpack_spilled();
        return true;
    }
    CallStreams on = streams();
    if (wait)
        channel_.steps_.finish(on, plans_->unpack(targets_));
    else if (!channel_.steps_.try_to_finish(on, plans_->unpack(targets_), false))
        return false;
    leave_channel();
    return true;
}

void PatternCall::leave_channel() {
    channel_.current_ = nullptr;
    plans_->captured |= channel_.steps_.channel.captured();
    plans_->last_use = channel_.steps_.channel.shared().order.last_unpack;
}

void PatternCall::spill() {
    admit_end();
    MessageBuffer buffer(Pool::Use::device, plans_->spill_bytes(), channel_.device());
    targets_.back() = reinterpret_cast<uintptr_t>(buffer.data());
    const Steps::Run copy = plans_->spill(targets_, buffer);
    spill_ = std::move(buffer);
    CallStreams on = streams();
    channel_.steps_.finish(on, copy);
    leave_channel();
}

void PatternCall::unpack_spilled() {
    PendingOperation::advance_all();
    const Steps::Run run = plans_->unpack_spilled(targets_);
    if (run.plan == nullptr)
        return;
    const FailureFlag half_unpacked(channel_.steps_.broken);
    CallStreams on = streams();
    auto &earlier = channel_.in_use_->spilled;
    Stream *const stream = channel_.device() != nullptr ? &on.stream(*channel_.device()) : nullptr;
    if (stream != nullptr && !earlier.empty()) // two runs of one plan must not overlap
        stream->wait_event(*earlier.back().end);
    run.plan->unpack(on, run.displacements, true);
    if (stream != nullptr)
        earlier.push_back({stream->record(), plans_, std::exchange(spill_, {})});
    half_unpacked.disarm();
    on.finish();
}

} // namespace sheaf::mpi
