// What may change in an exchange between its steps: buffers, lists and capacities.
#include "mpi/exchange/exchange.hpp"

#include <utility>

namespace sheaf::mpi {
namespace {

template <class Work>
void blaming(const char *name, size_t index, const Work &work) {
    try {
        work();
    } catch (const Failure &failure) {
        fail(failure.status(), name, '[', index, "]: ", failure.what());
    }
}

void replace_list(Message &message, const IndexList &list, bool sending) {
    if (!message.indexed() || message.appends)
        fail(SHEAF_ERR_ARGUMENT, "a new index list is given, but the message has none of its own");
    if ((list.count != nullptr) != (message.indices.count != nullptr))
        fail(SHEAF_ERR_ARGUMENT,
             "the new index list must have a count if and only if the old one has");
    if (sending && list.values.width != message.indices.values.width)
        fail(SHEAF_ERR_ARGUMENT, "the new index list must have the old one's index type");
    message.indices = list;
}

// What a rebind changes, so that it can be undone.
class SavedMessages {
public:
    explicit SavedMessages(MessageList &list) : list_(list) {
        for (const Message &message : list.messages)
            saved_.emplace_back(message.buffer, message.indices);
    }

    void restore() const {
        for (size_t index = 0; index < saved_.size(); ++index)
            std::tie(list_.messages[index].buffer, list_.messages[index].indices) = saved_[index];
    }

private:
    MessageList &list_;
    std::vector<std::pair<const void *, IndexList>> saved_;
};

// False if it is given nothing.
bool assign(MessageList &list, const Exchange::NewMessages &given, bool sending) {
    const char *const name = sending ? "sends" : "receives";
    if (given.buffers == nullptr && given.lists == nullptr)
        return false;
    if (given.count != list.slots)
        fail(SHEAF_ERR_ARGUMENT, name, " holds ", given.count, " buffers, and must hold ",
             list.slots);
    for (Message &message : list.messages) {
        if (given.buffers != nullptr)
            message.buffer = given.buffers[message.slot];
        if (given.lists != nullptr && given.lists[message.slot] != nullptr)
            blaming(name, message.slot,
                    [&] { replace_list(message, *given.lists[message.slot], sending); });
    }
    list.link_appended();
    for (const Message &message : list.messages)
        if (message.peer != MPI_PROC_NULL)
            blaming(name, message.slot, [&] { message.validate(); });
    return true;
}

} // namespace

void MessageList::link_appended() {
    for (size_t index = 0; index < messages.size(); ++index) {
        Message &message = messages[index];
        if (!message.appends)
            continue;
        const Message *const before = index > 0 ? &messages[index - 1] : nullptr;
        if (before == nullptr || !before->indexed() || !before->indices.consecutive())
            fail(SHEAF_ERR_ARGUMENT, "receives[", index,
                 "]: it appends, so it must follow a receive that appends too, or whose index list "
                 "has null values");
        if (message.buffer != before->buffer)
            fail(SHEAF_ERR_ARGUMENT, "receives[", index,
                 "]: it appends, so it must have the buffer of the receive before it");
        message.indices = before->indices;
    }
}

void Exchange::admit_change() const {
    if (steps_.under_way())
        fail(SHEAF_ERR_ARGUMENT, "exchange is started, and must be finished first");
}

// A direct copy is among the receives' moves, and reads a send.
void Exchange::rebind(NewMessages sends, NewMessages receives, Queue *queue) {
    admit(CallStreams(queue));
    admit_change();
    const SavedMessages old_sends(sends_.given), old_receives(receives_.given);
    const bool new_send_lists = sends.lists != nullptr;
    bool sends_rebound = false;
    try {
        const bool sends_change = assign(sends_.given, sends, true);
        const bool receives_change =
            assign(receives_.given, receives, false) || (sends_change && copies_directly_);
        const bool new_receive_lists =
            receives.lists != nullptr || (new_send_lists && copies_directly_);
        if (new_receive_lists)
            wait_for_constant_lists(queue);
        if (sends_change && sends_.plan) {
            sends_.plan->rebind(packed_moves(sends_), new_send_lists);
            sends_rebound = true;
        }
        if (receives_change && receives_.plan)
            receives_.plan->rebind(packed_moves(receives_), new_receive_lists);
    } catch (...) {
        const FailureFlag half_bound(steps_.broken);
        old_sends.restore();
        old_receives.restore();
        (void)packed_moves(receives_); // for its counts
        if (const PackedMoves moves = packed_moves(sends_); sends_rebound)
            sends_.plan->rebind(moves, new_send_lists);
        half_bound.disarm();
        throw;
    }
}

void Exchange::resize(std::span<const int64_t> sends, std::span<const int64_t> receives) {
    admit(CallStreams(nullptr));
    admit_change();
    // Both ranks of a pair give it the same place in this order, so no two wait for each other. It
    // also keeps the chain of waits in a ring of ranks short.
    std::map<int, int> peers;
    std::optional<Failure> failure;
    for (const auto &[direction, counts] : {std::pair(&sends_, sends), {&receives_, receives}})
        for (size_t index = 0; index < counts.size(); ++index) {
            Message &message = direction->given.messages[index];
            if (counts[index] == message.count)
                continue;
            if (message.peer == MPI_PROC_NULL)
                message.count = std::max<int64_t>(counts[index], 0);
            else if (direction->places[index].count_width != 0)
                peers.emplace(message.peer ^ group_.rank(), message.peer);
            else if (!failure)
                failure.emplace(SHEAF_ERR_ARGUMENT,
                                concat(direction == &sends_ ? "sends[" : "receives[", index,
                                       "] is ", counts[index],
                                       ", but that message has a fixed length of ", message.count));
        }

    const auto with_each = [&](const std::map<int, int> &all, const auto &work) {
        std::map<int, int> done;
        for (const auto &[order, peer] : all)
            try {
                work(peer);
                done.emplace(order, peer);
            } catch (const Failure &with_peer) {
                if (with_peer.status() == SHEAF_ERR_TIMEOUT ||
                    with_peer.status() == SHEAF_ERR_MPI) {
                    group_.fail_from_now_on(with_peer);
                    throw;
                }
                if (!failure)
                    failure.emplace(with_peer);
            }
        return done;
    };
    const FailureFlag half_resized(steps_.broken);
    bool usable = peers.empty() || channel_.drain();
    const std::map<int, int> resized =
        with_each(peers, [&](int peer) { resize_with(peer, sends, receives, usable); });
    // The old links are gone, so a rank that cannot make its plans takes its peers with it.
    std::exception_ptr without_plans;
    try {
        if (!resized.empty())
            prepare_plans();
    } catch (...) {
        without_plans = std::current_exception();
    }
    const std::map<int, int> ready = with_each(resized, [&](int peer) {
        Group(group_, peer).agree_on_error([&] {
            if (without_plans)
                std::rethrow_exception(without_plans);
        });
    });
    if (usable && ready == resized)
        half_resized.disarm();
    if (failure)
        fail(failure->status(), failure->what());
}

void Exchange::resize_with(int peer, std::span<const int64_t> sends,
                           std::span<const int64_t> receives, bool &usable) {
    const Group pair(group_, peer);
    const auto link = [&] { return channel_.links().by_peer().at(peer).get(); };
    const Link *const old_link = link();
    std::vector<std::pair<Message *, int64_t>> old_counts;
    try {
        pair.agree_on_error([&] {
            if (!usable) {
                channel_.shared().failure.throw_if_failed();
                fail(SHEAF_ERR_DEVICE, "an earlier step of the exchange has failed");
            }
            for (const auto &[direction, counts] :
                 {std::pair(&sends_, sends), {&receives_, receives}})
                for (size_t index = 0; index < counts.size(); ++index)
                    if (Message &message = direction->given.messages[index];
                        message.peer == peer && counts[index] != message.count)
                        blaming(direction == &sends_ ? "sends" : "receives", index,
                                [&, varies = direction->places[index].count_width != 0,
                                 count = counts[index]] {
                                    if (!varies)
                                        fail(SHEAF_ERR_ARGUMENT,
                                             "that message has a fixed length of ", message.count);
                                    old_counts.emplace_back(&message, message.count);
                                    message.count = count;
                                    message.validate();
                                    // This refuses memory that ends too soon.
                                    DeviceFinder(queue_.get()).add(message);
                                });
        });
        const Matching matching = match(pair, capabilities_, sends_.given.messages,
                                        receives_.given.messages, options_.direct_copy);
        channel_.reconnect(pair, capabilities_, matching.peers.at(peer));
        for (const auto &[direction, places] :
             {std::pair(&sends_, &matching.sends), {&receives_, &matching.receives}})
            for (size_t index = 0; index < places->size(); ++index)
                if (direction->given.messages[index].peer == peer)
                    direction->places[index] = (*places)[index];
    } catch (...) {
        for (const auto &[message, count] : old_counts)
            message->count = count;
        usable &= link() == old_link;
        throw;
    }
}

} // namespace sheaf::mpi
