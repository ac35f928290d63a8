// Decides who moves each part of a transfer.
#pragma once

#include "engine/pointer_query.hpp"
#include "engine/queue.hpp"

namespace sheaf {

enum class Route : uint8_t {
    host,              // at once, on this thread
    device,            // a launch, which does not block unless it touches a peer
    bounced,           // a launch and a copy, where only copies reach pinned memory
    host_after_stream, // on this thread, once the stream is idle
    staged,            // through pinned memory, in a pipeline
    host_fallback,     // arithmetic that the GPU lacks, on a host copy of its targets
    indices_on_host // the processor reads the lists, scale and shift, and routes the result again
};

struct RoutedTransfer {
    Transfer transfer;
    Route route = Route::host;
    Device *device = nullptr; // whose stream orders it, if any does
    MemoryType src{}, dst{};
    Device *peer = nullptr;           // another GPU, whose memory the launch touches
    Backend *shared_within = nullptr; // if it touches pinned or managed memory
    bool over_bus = false;    // between one allocation on the device and one of pinned memory
    bool all_on_host = false; // for indices_on_host: the processor can access all that it touches

    [[nodiscard]] RoutedTransfer displaced(Displacements displacements) const {
        RoutedTransfer moved = *this;
        transfer.relocation.apply(displacements, moved.transfer.src.address,
                                  moved.transfer.dst.address);
        moved.transfer.relocation = {};
        return moved;
    }
};

// It asks no backend if the process holds no GPU memory, or the queue promises that the buffers do
// not.
Locator locator_for(const Queue *queue);

class Router {
public:
    // `blocking`: the caller will wait in any case, so the processor may as well move pinned
    // memory.
    Router(const Queue *queue, bool blocking, PointerQuery::Answers *answers = nullptr);

    // Takes these allocations as known.
    void assume(std::span<const Allocation> allocations);

    // Nothing if the transfer needs parts().
    std::optional<RoutedTransfer> if_uniform(const Transfer &transfer);

    std::vector<RoutedTransfer> parts(const Transfer &transfer);
    void add_parts(const Transfer &given, std::vector<RoutedTransfer> &parts);

    // Whether a side is plainly in device memory that this GPU may read. It is much faster than its
    // parts.
    bool lies_on(const Side &side, const Device &device);

    // One side, cut where its kind of memory changes. Each part has it as both source and target.
    std::vector<RoutedTransfer> parts_of(const Side &side, int64_t bytes);

private:
    [[nodiscard]] RoutedTransfer decide(const Transfer &transfer, const MemoryType &src,
                                        const MemoryType &dst) const;
    RoutedTransfer with_indices(const Transfer &transfer);
    Transfer with_pageable_marked(Transfer transfer);
    std::optional<RoutedTransfer> route_if_uniform(const Transfer &transfer);

    Device *queue_device_;
    bool blocking_;
    Access dst_access_ = Access::write;
    std::optional<PointerQuery> query_;
};

} // namespace sheaf
