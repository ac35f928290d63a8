// Index lists where no single launch will do. The processor reads them, and cuts the move into
// stretches of valid entries. Its own loops follow those, and for a GPU they become layouts.
#include "backend/host/host.hpp"
#include "engine/execute.hpp"

#include <list>
#include <utility>

namespace sheaf {
namespace {

// Gives the processor small arrays from any kind of memory, for as long as it lives.
class HostReader {
public:
    HostReader(bool in_place, CallStreams &streams) : in_place_(in_place), streams_(streams) {}

    const void *read(const void *array, int64_t bytes) {
        if (in_place_ || array == nullptr || bytes == 0)
            return array;
        std::byte *const copy = copies_.emplace_back(static_cast<size_t>(bytes)).data();
        const Transfer transfer(Side::dense(array, bytes), Side::dense(copy, bytes), bytes);
        // In a move between two GPUs, the list may lie on the one that the queue is not on.
        const Queue *queue = streams_.queue();
        const Allocation list =
            queue != nullptr ? locator_for(queue).locate(transfer.src.address) : Allocation{};
        if (list.kind == SHEAF_MEMORY_DEVICE && list.device != queue->device())
            run(transfer, nullptr);
        else
            route_and_run(transfer, streams_);
        return copy;
    }

    int64_t number(const void *at, int64_t width) {
        return at != nullptr ? ColumnView{read(at, width), width}[0] : 0;
    }

    int64_t count(const ListCount &count) {
        if (count.value == nullptr)
            return count.capacity;
        const bool shifted = number(count.phase, sizeof *count.phase) != 0;
        return number(static_cast<const std::byte *>(count.value) + (shifted ? count.shift : 0),
                      count.width);
    }

private:
    bool in_place_;
    CallStreams &streams_;
    std::list<std::vector<std::byte>> copies_;
};

// A side whose list has been read.
class Resolved {
public:
    Side side; // its values are on the host, and it has no count and no `first`
    std::vector<std::pair<int64_t, int64_t>> holes; // ranges of its own bytes that are left out
    IndexReport report{};

    Resolved(const Side &given, int64_t bytes, HostReader &reader) : side(given) {
        if (!given.indexed())
            return;
        const IndexList &list = given.indices;
        item_ = given.strip.node->size;
        const int64_t begin = given.offset / item_;
        const int64_t count = std::max<int64_t>(
            std::min(in_use(given.count(), reader), (given.offset + bytes - 1) / item_ + 1) - begin,
            0);
        side.offset -= begin * item_;
        side.strip.count = count;
        side.indices = {.bound = list.bound, .unique = list.unique};

        auto first = static_cast<uint64_t>(reader.number(list.first, list.values.width));
        for (int before = 1; before <= list.appended; ++before)
            if (const int64_t copies = reader.count(list.message[-before]);
                list.message[-before].allows(copies))
                first += static_cast<uint64_t>(copies);
        if (list.consecutive()) {
            first += static_cast<uint64_t>(begin);
            find_bad_range(static_cast<int64_t>(first));
        } else {
            const int64_t width = list.values.width;
            side.indices.values = {
                reader.read(static_cast<const std::byte *>(list.values.values) + begin * width,
                            count * width),
                width};
            find_bad_values(first);
        }
        side.address += first * static_cast<uint64_t>(side.strip.stride);
        holes.emplace_back(count * item_ - side.offset, bytes);
    }

private:
    int64_t in_use(const ListCount &count, HostReader &reader) {
        const int64_t used = reader.count(count);
        if (count.allows(used))
            return used;
        (count.of == ListCount::Of::move ? report.has_bad_count : report.has_bad_message) = 1;
        report.bad_count = report.message_count = used;
        report.message = count;
        return 0;
    }

    void leave_out(int64_t begin, int64_t end, uint64_t index) {
        if (begin >= end)
            return;
        report.has_bad_index = 1;
        report.bad_index = static_cast<int64_t>(index);
        holes.emplace_back(begin * item_ - side.offset, end * item_ - side.offset);
    }

    void find_bad_range(int64_t first) {
        const auto entry_of = [&](int64_t index) {
            return static_cast<int64_t>(
                std::clamp<Int128>(Int128{index} - first, 0, side.strip.count));
        };
        const int64_t beyond = entry_of(side.indices.bound);
        leave_out(0, entry_of(0), static_cast<uint64_t>(first));
        leave_out(beyond, side.strip.count,
                  static_cast<uint64_t>(first) + static_cast<uint64_t>(beyond));
    }

    void find_bad_values(uint64_t first) {
        const ColumnView values = side.indices.values;
        if (host::all_below(values, side.strip.count, first, side.indices.bound))
            return;
        for (int64_t entry = 0; entry < side.strip.count; ++entry)
            if (const uint64_t index = first + static_cast<uint64_t>(values[entry]);
                index >= static_cast<uint64_t>(side.indices.bound))
                leave_out(entry, entry + 1, index);
    }

    int64_t item_ = 0;
};

// Keeps only the copies that so many bytes of a resolved side touch, and lists them in a node.
NodeRef to_layout(Side &side, int64_t bytes) {
    const int64_t item = side.strip.node->size, stride = side.strip.stride;
    const int64_t begin = side.offset / item, count = (side.offset + bytes - 1) / item + 1 - begin;
    const ColumnView values = side.indices.values;
    const int64_t origin = side.indexed() ? values[begin] : begin;
    Side layout{side.address + static_cast<uint64_t>(origin) * static_cast<uint64_t>(stride),
                {side.strip.node, count, stride},
                side.offset - begin * item};
    NodeRef node;
    if (side.indexed()) {
        Column offsets;
        offsets.reserve(count);
        for (int64_t entry = begin; entry < begin + count; ++entry)
            offsets.push_back((values[entry] - origin) * stride);
        // The child is borrowed, as the transfer's nodes are.
        node = sheaf::list(std::move(offsets), NodeRef(NodeRef(), side.strip.node));
        layout.strip = {node.get(), 1, 0};
    }
    side = layout;
    return node;
}

} // namespace

void run_with_indices_on_host(const RoutedTransfer &routed, CallStreams &streams) {
    Transfer transfer = routed.transfer;
    if (routed.device != nullptr)
        streams.stream(*routed.device).wait();
    HostReader reader(routed.all_on_host, streams);
    Transform &transform = transfer.transform;
    for (const double **numbers : {&transform.scale, &transform.shift})
        *numbers = static_cast<const double *>(
            reader.read(*numbers, transform.period * int64_t{sizeof(double)}));
    const Resolved src(transfer.src, transfer.bytes, reader),
        dst(transfer.dst, transfer.dst_bytes(), reader);
    streams.report(src.report);
    streams.report(dst.report);
    transfer.src = src.side;
    transfer.dst = dst.side;
    auto holes = src.holes;
    for (const auto &[begin, end] : dst.holes)
        holes.emplace_back(transfer.in_src(begin), transfer.in_src(end));
    holes.emplace_back(transfer.bytes, transfer.bytes);
    std::ranges::sort(holes);

    int64_t position = 0;
    for (const auto &[begin, end] : holes) {
        if (const int64_t stop = std::min(begin, transfer.bytes); position < stop) {
            Transfer part = transfer.slice(position, stop - position);
            if (routed.all_on_host) {
                host::run(part);
            } else {
                const std::array nodes{
                    routed.transfer.src.indexed() ? to_layout(part.src, part.bytes) : nullptr,
                    routed.transfer.dst.indexed() ? to_layout(part.dst, part.dst_bytes())
                                                  : nullptr};
                route_and_run(part, streams);
            }
        }
        position = std::max({position, begin, end});
    }
}

} // namespace sheaf
