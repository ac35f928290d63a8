#include "mpi/exchange/steps.hpp"

#include <utility>

namespace sheaf::mpi {

Steps::~Steps() {
    if (broken)
        channel.abandon_buffers();
}

std::vector<Allocation> Steps::list_links() {
    std::vector<Allocation> buffers;
    links_.clear();
    for (const auto &[peer, link] : channel.links().by_peer()) {
        links_.push_back(link.get());
        std::ranges::copy(link->allocations(), std::back_inserter(buffers));
    }
    return buffers;
}

std::unique_ptr<PackPlan> Steps::plan(PackedMoves moves, bool packing,
                                      const std::vector<Allocation> &buffers,
                                      const Queue *queue) const {
    if (moves.moves.empty())
        return nullptr;
    return channel.device() != nullptr
               ? gpu_pack_plan(std::move(moves), channel.device(), buffers, channel.shared().order)
               : host_pack_plan(moves, packing, queue);
}

void Steps::begin(CallStreams &streams, Run pack, Manner manner) {
    on_stream_ = manner.on_stream;
    const FailureFlag half_started(broken);
    Device *const device = channel.device();
    Stream *const stream = device != nullptr ? &streams.stream(*device) : nullptr;
    // A direct copy must follow the work that wrote its sends, as a pack would.
    channel.begin_step(
        {links_, pack.plan != nullptr || manner.reads_later, on_stream_, manner.keeps_queue},
        stream, streams.queue());
    if (pack.plan != nullptr)
        pack.plan->pack(streams, pack.displacements);
    else if (manner.reads_later && device == nullptr)
        streams.before_pageable();
    channel.after_pack(stream);
    report_ = streams.settle();
    under_way_ = true;
    half_started.disarm();
}

bool Steps::try_to_finish(CallStreams &streams, Run unpack, bool in_parts) {
    if (!under_way_) {
        PendingOperation::advance_all();
        return true;
    }
    const FailureFlag half_finished(broken);
    const bool arrived = on_stream_ || channel.poll();
    Stream *stream = nullptr;
    if (Device *const device = channel.device();
        arrived && device != nullptr && (unpack.plan != nullptr || channel.ends_on_stream())) {
        stream = &streams.stream(*device);
        channel.before_unpack(*stream, streams.queue());
    }
    // After a timeout, nothing may have been unpacked.
    if (unpack.plan != nullptr && (arrived || (in_parts && timeout_setting().count() == 0)))
        unpack.plan->unpack(streams, unpack.displacements, arrived);
    if (arrived) {
        channel.after_unpack(stream);
        under_way_ = false;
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

void Steps::finish(CallStreams &streams, Run unpack) {
    wait_until([&] { return try_to_finish(streams, unpack, true); },
               [&] {
                   broken = true;
                   channel.give_up();
               });
}

} // namespace sheaf::mpi
