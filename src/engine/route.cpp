#include "engine/route.hpp"

#include "support/error.hpp"

namespace sheaf {
namespace {

// Whether a copy engine could carry it across the bus.
bool on_both_ends(const MemoryType &host, const MemoryType &device) {
    return host.kind == SHEAF_MEMORY_PINNED && device.kind == SHEAF_MEMORY_DEVICE &&
           !host.several_mappings && !device.several_mappings;
}

// No work of the caller's touches the library's own message buffers, so they wait for no other GPU.
Backend *shared_within(const MemoryType &memory, const Side &side) {
    return memory.kind == SHEAF_MEMORY_PINNED && memory.device->pool().lends_pinned(side.address)
               ? nullptr
               : memory.shared_within();
}

bool needs_host_arithmetic(const Transfer &transfer, const Device &device) {
    const KindSet lacking = ~device.capabilities.arithmetic_kinds;
    return transfer.arithmetic() && (transfer.signature->kinds & lacking) != 0 &&
           (transfer.signature->kinds_in(transfer.signature_offset, transfer.bytes) & lacking) != 0;
}

} // namespace

Locator locator_for(const Queue *queue) {
    if (queue == nullptr)
        return Locator::of_active_backends();
    return queue->stream() != nullptr ? Locator::of_active_backends(queue->device()) : Locator();
}

Router::Router(const Queue *queue, bool blocking, PointerQuery::Answers *answers)
    : queue_device_(queue != nullptr ? queue->device() : nullptr), blocking_(blocking) {
    if (const Locator locator = locator_for(queue))
        query_.emplace(locator,
                       queue != nullptr && answers == nullptr ? queue->capturable() : nullptr,
                       answers);
}

void Router::assume(std::span<const Allocation> allocations) {
    if (query_)
        for (const Allocation &allocation : allocations)
            query_->assume(allocation);
}

RoutedTransfer Router::decide(const Transfer &transfer, const MemoryType &src,
                              const MemoryType &dst) const {
    if (src.kind == SHEAF_MEMORY_PAGEABLE && dst.kind == SHEAF_MEMORY_PAGEABLE)
        return {transfer};

    src.require(Access::read, "src");
    dst.require(dst_access_, "dst");
    const MemoryType &owner =
        src.kind == SHEAF_MEMORY_DEVICE || dst.kind == SHEAF_MEMORY_PAGEABLE ? src : dst;
    Device *const device = queue_device_ != nullptr ? queue_device_ : owner.device;
    if (owner.kind == SHEAF_MEMORY_DEVICE && src.device != device && dst.device != device)
        fail(SHEAF_ERR_ARGUMENT, "queue belongs to GPU ", device->number(),
             ", but the buffers are on GPU ", owner.device->number());

    RoutedTransfer routed{transfer, Route::device, device, src, dst};
    routed.shared_within = shared_within(src, transfer.src);
    if (routed.shared_within == nullptr)
        routed.shared_within = shared_within(dst, transfer.dst);
    const bool on_host = needs_host_arithmetic(transfer, *device);
    const auto reached = [&](const MemoryType &memory, const Side &side, Access access) {
        if (memory.reached_by(device, access))
            return true;
        routed.peer = memory.device;
        return memory.kind == SHEAF_MEMORY_DEVICE && side.footprint().count > 0 &&
               query_->reached_by_peer(side, transfer.bytes, *device, access);
    };
    const bool launchable = !on_host && reached(src, transfer.src, Access::read) &&
                            reached(dst, transfer.dst, dst_access_);
    if (!src.on_gpu() && !dst.on_gpu())
        routed.route = launchable && !blocking_ ? Route::device : Route::host_after_stream;
    else if (!launchable)
        routed.route = dst.on_gpu() && on_host ? Route::host_fallback : Route::staged;
    if (routed.route != Route::device)
        routed.peer = nullptr;
    return routed;
}

std::optional<MemoryType> Router::uniform(const Side &side, int64_t bytes, const char *name) {
    if (const auto memory_type = query_->if_uniform(side))
        return memory_type;
    const Strip all = side.footprint();
    const auto regions = side.indexed() ? query_->regions({side.address, all}, all.size(), name)
                                        : query_->regions(side, bytes, name);
    return regions.size() == 1 ? std::optional(regions[0].memory_type) : std::nullopt;
}

RoutedTransfer Router::with_indices(const Transfer &transfer) {
    if (!query_)
        return {transfer, Route::indices_on_host};

    std::vector<std::optional<MemoryType>> all;
    std::vector<size_t> lists; // among all
    Backend *lists_shared_within = nullptr;
    const auto lists_reached = [&](const Device *device) {
        return std::ranges::all_of(lists, [&](size_t index) {
            return all[index] && all[index]->reached_by(device, Access::read);
        });
    };
    const auto locate_side = [&](const Side &side, const char *name, const char *list_name) {
        if (side.indexed()) {
            const IndexList &list = side.indices;
            const int64_t bytes = side.strip.count * list.values.width;
            for (const auto &[array, size] : {std::pair(list.count, int64_t{list.values.width}),
                                              std::pair(list.values.values, bytes)})
                if (array != nullptr) {
                    lists.push_back(all.size());
                    const Side entries = Side::dense(array, size);
                    if (const auto memory = all.emplace_back(uniform(entries, size, list_name));
                        memory && lists_shared_within == nullptr)
                        lists_shared_within = shared_within(*memory, entries);
                }
        }
        // With a bound of 0 there is no buffer, and the list may stand in for it.
        if (side.footprint().count > 0)
            all.push_back(uniform(side, transfer.bytes, name));
        return all.back().value_or(MemoryType{});
    };
    const MemoryType src = locate_side(transfer.src, "src", "src_indices");
    RoutedTransfer routed = decide(transfer, src, locate_side(transfer.dst, "dst", "dst_indices"));

    if (routed.shared_within == nullptr)
        routed.shared_within = lists_shared_within;
    if (routed.route == Route::device && lists_reached(routed.device) &&
        std::ranges::all_of(all, &std::optional<MemoryType>::has_value))
        return routed;

    routed.route = Route::indices_on_host;
    routed.peer = nullptr;
    for (const auto &memory : all)
        if (routed.device == nullptr && memory != MemoryType{})
            routed.device = queue_device_ != nullptr || !memory ? queue_device_ : memory->device;
    return routed;
}

std::optional<RoutedTransfer> Router::if_uniform(const Transfer &transfer) {
    if (transfer.src.indexed() || transfer.dst.indexed())
        return with_indices(transfer);
    if (!query_)
        return RoutedTransfer{transfer};
    const auto src = query_->if_uniform(transfer.src);
    const auto dst = query_->if_uniform(transfer.dst);
    if (!src || !dst)
        return std::nullopt;
    RoutedTransfer routed = decide(transfer, *src, *dst);
    routed.over_bus =
        routed.route == Route::device && (on_both_ends(*src, *dst) || on_both_ends(*dst, *src));
    return routed;
}

std::vector<RoutedTransfer> Router::parts(const Transfer &transfer) {
    if (const auto routed = if_uniform(transfer))
        return {*routed};
    auto src = query_->regions(transfer.src, transfer.bytes, "src");
    auto dst = query_->regions(transfer.dst, transfer.bytes, "dst");
    src.push_back({transfer.bytes, {}});
    dst.push_back({transfer.bytes, {}});
    std::vector<RoutedTransfer> result;
    auto from = src.begin(), to = dst.begin();
    for (int64_t begin = 0; begin < transfer.bytes;) {
        const int64_t end = std::min(from[1].begin, to[1].begin);
        result.push_back(
            decide(transfer.slice(begin, end - begin), from->memory_type, to->memory_type));
        from += from[1].begin == end ? 1 : 0;
        to += to[1].begin == end ? 1 : 0;
        begin = end;
    }
    return result;
}

std::vector<RoutedTransfer> parts_of(const Side &side, int64_t bytes, const Queue *queue) {
    Router router(queue, false);
    router.dst_access_ = Access::read;
    return router.parts({side, side, bytes});
}

} // namespace sheaf
