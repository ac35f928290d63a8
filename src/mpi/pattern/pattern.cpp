#include "mpi/pattern/pattern.hpp"

#include "mpi/message.hpp"

namespace sheaf::mpi {

Pattern::Pattern(MPI_Comm comm, const Queue *queue,
                 const std::function<Forest(const Group &)> &connect)
    : group_(comm), forest_(std::make_shared<Forest>(connect(group_))) {
    if (queue != nullptr)
        device_ = queue->device();
}

void Pattern::admit() const {
    for (const PatternChannel &channel : channels_)
        channel.throw_if_failed();
}

Pattern::ChannelSet *Pattern::set_for(int64_t entry_bytes, bool enqueued) {
    const auto found = std::ranges::find_if(sets_, [&](const ChannelSet &set) {
        return set.capacity.enqueued == enqueued && set.capacity.entry_bytes >= entry_bytes;
    });
    return found != sets_.end() ? &*found : nullptr;
}

Device *Pattern::device_for(const CallArrays &arrays, const Queue *queue) const {
    if (device_)
        return *device_;
    DeviceFinder finder(queue);
    arrays.for_each([&](const CallArray &array) {
        for (const auto &[side, entries] : {std::pair(&array.source, &arrays.sources(*forest_)),
                                            {&array.target, &arrays.targets(*forest_)}})
            if (const Operand whole = side->entries(entries->bound); packed_size_of(whole) > 0) {
                Message message;
                message.buffer = whole.buffer;
                message.count = whole.count;
                message.type = *whole.type;
                finder.add(message);
            }
    });
    return finder.device();
}

void Pattern::require_alike(const Reservation &mine) const {
    const std::array<int64_t, 3> given{mine.entry_bytes, mine.calls, mine.enqueued ? 1 : 0};
    std::array most{given[0], given[1], given[2], -given[0], -given[1], -given[2]};
    group_.take_largest(most);
    if (most[0] != -most[3])
        fail(SHEAF_ERR_ARGUMENT, "an entry has ", -most[3], " bytes on one rank, and ", most[0],
             " on another");
    if (most[1] != -most[4])
        fail(SHEAF_ERR_ARGUMENT, "calls is ", -most[4], " on one rank, and ", most[1],
             " on another");
    if (most[2] != -most[5])
        fail(SHEAF_ERR_ARGUMENT, "the call is for the enqueued form on some ranks only");
}

Pattern::ChannelSet &Pattern::add_set(PatternChannel::Capacity capacity, Device *device) {
    ChannelSet &set = sets_.emplace_back(ChannelSet{capacity});
    try {
        add_channels(set, device);
    } catch (...) {
        if (set.channels.empty())
            sets_.pop_back();
        throw;
    }
    return set;
}

void Pattern::add_channels(ChannelSet &set, Device *device) {
    constexpr int64_t most_channels = 32767 - piece_tag; // every MPI has so many tags
    while (std::ssize(set.channels) < (set.capacity.enqueued ? 1 : calls_)) {
        if (std::ssize(channels_) == most_channels)
            fail(SHEAF_ERR_LIMIT, "the pattern has ", most_channels, " sets of message buffers");
        set.channels.push_back(&channels_.emplace_back(group_, static_cast<int>(channels_.size()),
                                                       forest_, device, set.capacity));
    }
}

void Pattern::reserve(const std::function<Reservation()> &describe, const Queue *queue) {
    Reservation wanted{};
    group_.agree_on_error([&] {
        admit();
        wanted = describe();
    });
    require_alike(wanted);
    calls_ = wanted.calls > 0 ? wanted.calls : calls_;
    for (ChannelSet &set : sets_)
        add_channels(set, set.channels[0]->device());
    if (wanted.entry_bytes > 0 && set_for(wanted.entry_bytes, wanted.enqueued) == nullptr)
        add_set({wanted.entry_bytes, wanted.enqueued},
                device_.value_or(queue != nullptr ? queue->device() : nullptr));
}

void Pattern::begin(std::optional<PatternCall> &call, const CallArrays &arrays, Queue *queue,
                    bool enqueued) {
    const int64_t entry_bytes = arrays.entry_bytes();
    if (entry_bytes == 0)
        return arrays.for_each(std::mem_fn(&CallArray::validate));
    ChannelSet *set = set_for(entry_bytes, enqueued);
    if (set == nullptr) {
        if (queue != nullptr && queue->capturing())
            fail(SHEAF_ERR_UNSUPPORTED, "no buffers are reserved for entries of ", entry_bytes,
                 " bytes; before the capture, call sheaf_pattern_reserve with "
                 "SHEAF_EXCHANGE_ENQUEUED");
        // Before any other rank is involved, since a bad argument may have given the wrong size.
        arrays.for_each([&](const CallArray &array) {
            array.validate();
            (void)ArrayKey::of(array, arrays.sources(*forest_), arrays.targets(*forest_), nullptr);
        });
        Device *const device = device_for(arrays, queue);
        require_alike({entry_bytes, 0, enqueued});
        // Doubling keeps the sets few, and all of them within twice the largest.
        int64_t capacity = entry_bytes;
        for (const ChannelSet &smaller : sets_)
            if (smaller.capacity.enqueued == enqueued)
                capacity =
                    std::max(capacity, 2 * std::min(smaller.capacity.entry_bytes, INT64_MAX / 2));
        set = &add_set({capacity, enqueued}, device);
    }
    call.emplace(*set->channels[set->turn], arrays, entry_bytes, queue, enqueued);
    set->turn = (set->turn + 1) % set->channels.size();
}

void Pattern::start(std::optional<PatternCall> &call, const CallArrays &arrays, Queue *queue) {
    admit();
    CallStreams(queue).refuse_capture(
        "a call that returns a request, unlike sheaf_pattern_enqueue_start,");
    begin(call, arrays, queue, false);
}

void Pattern::enqueue_start(const CallArrays &arrays, Queue *queue) {
    admit();
    if (enqueued_)
        fail(SHEAF_ERR_ARGUMENT,
             "pattern has an enqueued call that is not finished; give all arrays to one call");
    begin(enqueued_, arrays, queue, true);
}

void Pattern::enqueue_finish(Queue *queue) {
    admit();
    if (!enqueued_)
        return;
    enqueued_->end_on(queue);
    enqueued_->admit_end();
    try {
        enqueued_->end(true);
    } catch (...) {
        enqueued_.reset();
        throw;
    }
    enqueued_.reset();
}

void Pattern::describe(sheaf_pattern_info &info) const {
    info.peers = std::ssize(forest_->peers) - std::ranges::count(forest_->peers, group_.rank());
    for (const PatternChannel &channel : channels_) {
        info.device_bytes += channel.buffer_bytes(true);
        info.host_bytes += channel.buffer_bytes(false);
    }
}

void Pattern::close() {
    const auto drain = [&] { std::ranges::for_each(channels_, &PatternChannel::drain); };
    if (finalized())
        return drain();
    require_running();
    try {
        group_.agree_on_error([&] {
            if (std::ranges::any_of(channels_, &PatternChannel::has_calls) &&
                std::ranges::none_of(channels_, &PatternChannel::failed))
                fail(SHEAF_ERR_ARGUMENT, "pattern has a call that is not finished");
            drain();
        });
        std::ranges::for_each(channels_, &PatternChannel::disconnect);
    } catch (const Failure &failure) {
        if (failure.status() == SHEAF_ERR_TIMEOUT)
            std::ranges::for_each(channels_, &PatternChannel::abandon);
        throw;
    }
}

} // namespace sheaf::mpi
