#include "engine/execute.hpp"

#include "backend/host/host.hpp"
#include "support/settings.hpp"

namespace sheaf {

void run(const Transfer &transfer, Queue *queue) {
    if (transfer.bytes == 0) {
        settings(); // a bad setting is an error for every move
        return;
    }
    if (!transfer.src.indexed() && !transfer.dst.indexed() && memory_to_ask(queue) == nullptr)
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
    for (const RoutedTransfer &routed : parts)
        run_routed(routed, streams);
}

void refuse_if_captured(const RoutedTransfer &routed, const CallStreams &streams) {
    if (routed.route != Route::device &&
        (routed.device != SHEAF_DEVICE_HOST || streams.orders_pageable()))
        streams.refuse_capture(
            "a move with pageable memory, a second GPU, or long double or 128-bit "
            "float arithmetic");
}

void run_routed(const RoutedTransfer &routed, CallStreams &streams) {
    if (routed.device == SHEAF_DEVICE_HOST)
        streams.before_pageable();
    switch (routed.route) {
    case Route::host_after_stream:
        streams.stream(routed.device).wait();
        [[fallthrough]];
    case Route::host:
        return host::run(routed.transfer);
    case Route::device:
        return gpu().mover.run(routed.transfer, streams.stream(routed.device));
    case Route::staged:
        return run_staged(routed, streams);
    case Route::host_fallback:
        return run_host_fallback(routed, streams);
    case Route::indices_on_host:
        return run_with_indices_on_host(routed, streams);
    }
}

} // namespace sheaf
