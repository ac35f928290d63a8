#include "engine/execute.hpp"

#include "backend/host/host.hpp"
#include "engine/staging/bounce.hpp"
#include "engine/staging/copy_engine.hpp"
#include "engine/staging/staged_copy.hpp"
#include "support/settings.hpp"

namespace sheaf {
namespace {

void launch(const RoutedTransfer &routed, Stream &stream) {
    const Transfer &transfer = routed.transfer;
    if (!routed.over_bus || settings().general_kernel_only ||
        !run_on_copy_engine(transfer, stream, GpuLoad::free))
        routed.device->mover().run(transfer, stream);
    else if (settings().log)
        log_line("SHEAF_REPLACE of ", transfer.bytes, " bytes: copy engine, on GPU ",
                 routed.device->number());
}

// Without flat addresses, a layout has a part for each buffer that it enters. One launch takes them
// all, unless their order matters.
bool run_as_batch(std::span<const RoutedTransfer> parts, CallStreams &streams) {
    Device *const device = parts[0].device;
    std::vector<const Transfer *> transfers;
    for (const RoutedTransfer &routed : parts) {
        if (routed.route != Route::device || routed.device != device ||
            device->capabilities.flat_addresses || routed.transfer.arithmetic())
            return false;
        transfers.push_back(&routed.transfer);
    }
    device->mover().prepare(transfers, {})->run(streams.stream(*device), {});
    return true;
}

} // namespace

void run(const Transfer &transfer, Queue *queue) {
    if (transfer.bytes == 0) {
        settings(); // a bad setting is an error for every move
        return;
    }
    if (!transfer.src.indexed() && !transfer.dst.indexed() && !locator_for(queue))
        return host::run(transfer);
    CallStreams streams(queue);
    route_and_run(transfer, streams);
    streams.finish();
}

void route_and_run(const Transfer &transfer, CallStreams &streams) {
    Router router(streams.queue(), streams.queue() == nullptr);
    if (const auto routed = router.if_uniform(transfer)) {
        refuse_if_captured(*routed, streams);
        return run_routed(*routed, streams);
    }
    const std::vector<RoutedTransfer> parts = router.parts(transfer);
    for (const RoutedTransfer &routed : parts)
        refuse_if_captured(routed, streams);
    if (parts.size() > 1 && run_as_batch(parts, streams))
        return;
    for (const RoutedTransfer &routed : parts)
        run_routed(routed, streams);
}

void refuse_if_captured(const RoutedTransfer &routed, const CallStreams &streams) {
    if (routed.route == Route::device ? routed.peer != nullptr && streams.blocks_for_peers()
                                      : routed.device != nullptr || streams.orders_pageable())
        streams.refuse_capture(
            "a move with pageable memory, a second GPU, or long double or 128-bit "
            "float arithmetic");
}

void run_staged(const RoutedTransfer &routed, CallStreams &streams) {
    // First, so that the slots are not held while earlier work runs.
    streams.stream(*routed.device).wait();
    const auto stream_of = [&](const MemoryType &memory, Access access) {
        Device *const device =
            memory.reached_by(routed.device, access) ? routed.device : memory.device;
        return memory.on_gpu() && device != nullptr ? &streams.stream(*device) : nullptr;
    };
    staged_copy(routed.transfer, stream_of(routed.src, Access::read),
                stream_of(routed.dst, Access::write), false);
}

void run_routed(const RoutedTransfer &routed, CallStreams &streams) {
    if (routed.device == nullptr)
        streams.before_pageable();
    streams.before_shared_memory(routed.shared_within, routed.device);
    switch (routed.route) {
    case Route::host_after_stream:
        streams.stream(*routed.device).wait();
        [[fallthrough]];
    case Route::host:
        return host::run(routed.transfer);
    case Route::device:
        return with_peers({&routed.peer, routed.peer != nullptr ? 1U : 0U}, *routed.device, streams,
                          [&](Stream &stream) { launch(routed, stream); });
    case Route::bounced:
        return run_bounced(routed.transfer, routed.src.on_gpu() ? PinnedSide::dst : PinnedSide::src,
                           streams.stream(*routed.device));
    case Route::staged:
        return run_staged(routed, streams);
    case Route::host_fallback:
        return run_host_fallback(routed, streams);
    case Route::indices_on_host:
        return run_with_indices_on_host(routed, streams);
    }
}

} // namespace sheaf
