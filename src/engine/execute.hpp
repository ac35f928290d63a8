// Carries out transfers.
#pragma once

#include "engine/route.hpp"

namespace sheaf {

// A whole call: routes the transfer, runs it, and waits if there is no queue.
void run(const Transfer &transfer, Queue *queue);

// Routes a transfer and runs its parts.
void route_and_run(const Transfer &transfer, CallStreams &streams);

// Before any part of a call runs, so that a refusal leaves the buffers untouched.
void refuse_if_captured(const RoutedTransfer &routed, const CallStreams &streams);

void run_routed(const RoutedTransfer &routed, CallStreams &streams);

// Calls launch(stream) for work on `device` that touches the memory of these peers.
template <class Launch>
void with_peers(std::span<Device *const> peers, Device &device, CallStreams &streams,
                const Launch &launch) {
    if (peers.empty() || !streams.blocks_for_peers())
        return launch(streams.stream(device));
    for (Device *peer : peers)
        streams.stream(*peer).wait();
    launch(streams.stream(device));
    streams.stream(device).wait();
}

// The routes that take more than one step.
void run_staged(const RoutedTransfer &routed, CallStreams &streams);
void run_host_fallback(const RoutedTransfer &routed, CallStreams &streams);
void run_with_indices_on_host(const RoutedTransfer &routed, CallStreams &streams);

} // namespace sheaf
