#include "mpi/channel.hpp"

namespace sheaf::mpi {

Channel::~Channel() {
    if (!withdraw())
        abandon_buffers();
}

void Channel::abandon_buffers() noexcept {
    withdraw();
    abandon(std::move(links_));
}

void Channel::begin_step(std::span<Link *const> active) {
    active_ = active;
    tries_ = 0;
    for (Link *link : active_)
        link->begin_step();
}

// The last unpack may still read the one buffer of this rank's messages to itself.
void Channel::before_pack(Stream &stream) const {
    if (unpacking_ && links_->by_peer().contains(group_.rank()))
        stream.wait_event(*unpacking_);
}

void Channel::after_pack(Stream *stream) {
    packing_ = stream != nullptr ? stream->record() : nullptr;
    if (packing_)
        for (Link *link : active_)
            link->wait_for_pack(*packing_);
}

bool Channel::advance() {
    const auto visit = links_->visit_device();
    for (std::unique_ptr<Event> *event : {&packing_, &unpacking_})
        if (*event && (*event)->done())
            event->reset();
    bool complete = true;
    for (Link *link : active_)
        complete &= link->advance(packing_ ? 0 : INT64_MAX, !unpacking_);
    // A link may wait without MPI, for a peer that is blocked on one of the caller's own messages.
    if (!complete && ++tries_ >= eager_tries)
        group_.drive_progress();
    return complete;
}

// This rank's own buffer, and those that links copy into, may still be being written.
void Channel::before_unpack(Stream &stream) const {
    if (packing_)
        stream.wait_event(*packing_);
    for (const Link *link : active_)
        if (Event *filling = link->filling())
            stream.wait_event(*filling);
}

void Channel::after_unpack(Stream *stream) {
    unpacking_ = stream != nullptr ? stream->record() : nullptr;
}

bool Channel::drain() {
    withdraw();
    bool drained = true;
    for (const std::unique_ptr<Event> *event : {&packing_, &unpacking_})
        try {
            if (*event)
                (*event)->wait();
        } catch (const Failure &) {
            drained = false;
        }
    return drained;
}

} // namespace sheaf::mpi
