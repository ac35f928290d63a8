// Index lists where no single launch will do: the processor reads them, and they become layouts.
#include "engine/execute.hpp"

#include <utility>

namespace sheaf {
namespace {

class Resolved {
public:
    Side side;
    std::vector<std::pair<int64_t, int64_t>> holes; // ranges of the move that are left out

    Resolved(const Side &given, int64_t bytes, CallStreams &streams) : side(given) {
        if (!given.indexed())
            return;
        const IndexList &list = given.indices;
        const int64_t item = given.strip.node->size;
        IndexReport report{};
        int64_t used = given.strip.count;
        if (list.count != nullptr)
            used = ColumnView{fetch(list.count, 0, 1, streams).data(), list.values.width}[0];
        if (used < 0 || used > given.strip.count) {
            report = {0, 0, 1, used};
            used = 0;
        }
        const int64_t first = given.offset / item;
        const int64_t count =
            std::max<int64_t>(std::min(used, (given.offset + bytes - 1) / item + 1) - first, 0);
        side.offset -= first * item;

        const auto fetched = fetch(list.values.values, first, count, streams);
        const ColumnView values{fetched.data(), list.values.width};
        Column offsets;
        offsets.reserve(count);
        int64_t origin = 0;
        for (int64_t entry = 0; entry < count; ++entry) {
            int64_t index = values[entry];
            if (index < 0 || index >= list.bound) {
                report.has_bad_index = 1;
                report.bad_index = std::exchange(index, 0);
                holes.emplace_back(entry * item - side.offset, (entry + 1) * item - side.offset);
            }
            if (entry == 0)
                origin = index * given.strip.stride;
            offsets.push_back(index * given.strip.stride - origin);
        }
        holes.emplace_back(count * item - side.offset, bytes);
        streams.report(report);

        if (count > 0) // the child is borrowed, as the transfer's nodes are
            node_ = sheaf::list(std::move(offsets), NodeRef(NodeRef(), given.strip.node));
        side = {given.address + static_cast<uint64_t>(origin), {node_.get(), 1, 0}, side.offset};
    }

private:
    // Entries [first, first + count) of an array of the list's width, from any kind of memory.
    [[nodiscard]] std::vector<std::byte> fetch(const void *array, int64_t first, int64_t count,
                                               CallStreams &streams) const {
        const int64_t width = side.indices.values.width, bytes = count * width;
        std::vector<std::byte> copy(static_cast<size_t>(bytes));
        if (bytes == 0)
            return copy;
        const Transfer transfer(
            Side::dense(static_cast<const std::byte *>(array) + first * width, bytes),
            Side::dense(copy.data(), bytes), bytes);
        // In a move between two GPUs, the list may lie on the one that the queue is not on.
        const Queue *queue = streams.queue();
        const Allocation list =
            queue != nullptr ? locator_for(queue).locate(transfer.src.address) : Allocation{};
        if (list.kind == SHEAF_MEMORY_DEVICE && list.device != queue->device())
            run(transfer, nullptr);
        else
            route_and_run(transfer, streams);
        return copy;
    }

    NodeRef node_;
};

} // namespace

void run_with_indices_on_host(const RoutedTransfer &routed, CallStreams &streams) {
    Transfer transfer = routed.transfer;
    if (routed.device != nullptr)
        streams.stream(*routed.device).wait();
    const Resolved src(transfer.src, transfer.bytes, streams),
        dst(transfer.dst, transfer.bytes, streams);
    transfer.src = src.side;
    transfer.dst = dst.side;
    auto holes = src.holes;
    holes.insert(holes.end(), dst.holes.begin(), dst.holes.end());
    std::ranges::sort(holes);

    int64_t position = 0;
    for (const auto &[begin, end] : holes) {
        if (const int64_t stop = std::min(begin, transfer.bytes); position < stop)
            route_and_run(transfer.slice(position, stop - position), streams);
        position = std::max({position, begin, end});
    }
}

} // namespace sheaf
