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
    if (transfer.transforms() && !device.capabilities.transforms)
        return true;
    const KindSet lacking = ~device.capabilities.arithmetic_kinds;
    return transfer.arithmetic() && (transfer.signature->kinds & lacking) != 0 &&
           (transfer.signature->kinds_in(transfer.signature_offset, transfer.dst_bytes()) &
            lacking) != 0;
}

// Whether one side is the device's, and the other a run of pinned memory that a copy can carry.
bool can_bounce(const Transfer &transfer, const MemoryType &src, const MemoryType &dst,
                const Device &device) {
    const auto copied = [&](const MemoryType &memory, const Side &side, const MemoryType &other) {
        return memory.kind == SHEAF_MEMORY_PINNED && memory.protection == Protection{} &&
               &memory.device->backend() == &device.backend() && side.contiguous() &&
               other.kind == SHEAF_MEMORY_DEVICE && other.device == &device;
    };
    return !device.capabilities.reaches_pinned &&
           (copied(src, transfer.src, dst) ||
            (copied(dst, transfer.dst, src) && !transfer.arithmetic()));
}

// Calls visit(address, bytes, name) for all that a launch would read beside the two sides.
template <class Visit>
void for_each_list(const Transfer &transfer, const Visit &visit) {
    const auto if_given = [&](const void *array, int64_t bytes, const char *name) {
        if (array != nullptr)
            visit(array, bytes, name);
    };
    for (const auto &[side, name] :
         {std::pair(&transfer.src, "src_indices"), {&transfer.dst, "dst_indices"}}) {
        if (!side->indexed())
            continue;
        const IndexList &list = side->indices;
        for (int before = 0; before <= list.appended; ++before) {
            const ListCount count = before == 0 ? side->count() : list.message[-before];
            if_given(count.value, count.width, name);
            if_given(count.phase, sizeof *count.phase, name);
        }
        if_given(list.first, list.values.width, name);
        if_given(list.values.values, side->strip.count * list.values.width, name);
    }
    const Transform &transform = transfer.transform;
    if_given(transform.pageable_scale ? nullptr : transform.scale,
             transform.period * int64_t{sizeof(double)}, "scale");
    if_given(transform.pageable_shift ? nullptr : transform.shift,
             transform.period * int64_t{sizeof(double)}, "shift");
}

bool reads_lists(const Transfer &transfer) {
    const Transform &transform = transfer.transform;
    return transfer.src.indexed() || transfer.dst.indexed() ||
           (transform.scale != nullptr && !transform.pageable_scale) ||
           (transform.shift != nullptr && !transform.pageable_shift);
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
    if (transfer.arithmetic())
        dst.require(Access::read, "dst");
    src.require_context_of(queue_device_, "src");
    dst.require_context_of(queue_device_, "dst");
    const MemoryType &owner =
        src.kind == SHEAF_MEMORY_DEVICE || dst.kind == SHEAF_MEMORY_PAGEABLE ? src : dst;
    Device *const device = queue_device_ != nullptr ? queue_device_ : owner.device;
    if (owner.kind == SHEAF_MEMORY_DEVICE && src.device != device && dst.device != device)
        fail(SHEAF_ERR_ARGUMENT, "queue belongs to GPU ", device->number(),
             ", but the buffers are on GPU ", owner.device->number());

    RoutedTransfer routed{transfer, Route::device, device, src, dst};
    routed.transfer.atomic_targets =
        device->capabilities.atomics && dst.on_gpu() && dst.reached_by(device, Access::write);
    routed.shared_within = shared_within(src, transfer.src);
    if (routed.shared_within == nullptr)
        routed.shared_within = shared_within(dst, transfer.dst);
    const bool on_host = needs_host_arithmetic(transfer, *device);
    const auto reached = [&](const MemoryType &memory, const Side &side, int64_t bytes,
                             Access access) {
        if (memory.reached_by(device, access))
            return true;
        routed.peer = memory.device;
        return memory.kind == SHEAF_MEMORY_DEVICE && side.footprint().count > 0 &&
               query_->reached_by_peer(side, bytes, *device, access);
    };
    const bool launchable = !on_host && reached(src, transfer.src, transfer.bytes, Access::read) &&
                            reached(dst, transfer.dst, transfer.dst_bytes(), dst_access_);
    if (!src.on_gpu() && !dst.on_gpu())
        routed.route = launchable && !blocking_ ? Route::device : Route::host_after_stream;
    else if (!launchable && !on_host && can_bounce(transfer, src, dst, *device))
        routed.route = Route::bounced;
    else if (!launchable)
        routed.route = dst.on_gpu() && on_host ? Route::host_fallback : Route::staged;
    if (routed.route != Route::device)
        routed.peer = nullptr;
    return routed;
}

RoutedTransfer Router::with_indices(const Transfer &transfer) {
    const bool checked =
        (transfer.src.indexed() || transfer.dst.indexed()) && !transfer.may_report();
    if (!query_)
        return {.transfer = transfer,
                .route = checked ? Route::host : Route::indices_on_host,
                .all_on_host = true};

    std::vector<std::optional<MemoryType>> all;
    Backend *lists_shared_within = nullptr;
    for_each_list(transfer, [&](const void *array, int64_t bytes, const char *name) {
        const Side entries = Side::dense(array, bytes);
        const auto memory = all.emplace_back(query_->uniform(entries, bytes, name));
        if (memory)
            memory->require_context_of(queue_device_, name);
        if (memory && lists_shared_within == nullptr)
            lists_shared_within = shared_within(*memory, entries);
    });
    const size_t lists = all.size();
    const auto locate_side = [&](const Side &side, int64_t bytes, const char *name) {
        // With a bound of 0 there is no buffer, and something else may stand in for it.
        if (side.footprint().count > 0)
            all.push_back(query_->uniform(side, bytes, name));
        return all.empty() ? MemoryType{} : all.back().value_or(MemoryType{});
    };
    const MemoryType src = locate_side(transfer.src, transfer.bytes, "src");
    RoutedTransfer routed =
        decide(transfer, src, locate_side(transfer.dst, transfer.dst_bytes(), "dst"));

    if (routed.shared_within == nullptr)
        routed.shared_within = lists_shared_within;
    const bool all_uniform = std::ranges::all_of(all, &std::optional<MemoryType>::has_value);
    if (routed.route == Route::device && all_uniform &&
        std::ranges::all_of(std::span(all).first(lists), [&](const auto &memory) {
            return memory->reached_by(routed.device, Access::read);
        }))
        return routed;

    routed.route = Route::indices_on_host;
    routed.peer = nullptr;
    routed.all_on_host = all_uniform && std::ranges::none_of(all, [](const auto &memory) {
                             return memory->on_gpu();
                         });
    for (const auto &memory : all)
        if (routed.device == nullptr && memory != MemoryType{})
            routed.device = queue_device_ != nullptr || !memory ? queue_device_ : memory->device;
    if (checked && routed.all_on_host)
        routed.route = routed.device != nullptr ? Route::host_after_stream : Route::host;
    return routed;
}

Transfer Router::with_pageable_marked(Transfer transfer) {
    Transform &transform = transfer.transform;
    const auto pageable = [&](const double *numbers, const char *name) {
        const int64_t bytes = transform.period * int64_t{sizeof(double)};
        return numbers != nullptr && (!query_ || query_->uniform(Side::dense(numbers, bytes), bytes,
                                                                 name) == MemoryType{});
    };
    transform.pageable_scale = pageable(transform.scale, "scale");
    transform.pageable_shift = pageable(transform.shift, "shift");
    return transfer;
}

std::optional<RoutedTransfer> Router::if_uniform(const Transfer &transfer) {
    return transfer.transforms() ? route_if_uniform(with_pageable_marked(transfer))
                                 : route_if_uniform(transfer);
}

std::optional<RoutedTransfer> Router::route_if_uniform(const Transfer &transfer) {
    if (reads_lists(transfer))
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
    std::vector<RoutedTransfer> all;
    add_parts(transfer, all);
    return all;
}

void Router::add_parts(const Transfer &given, std::vector<RoutedTransfer> &parts) {
    if (const auto routed = if_uniform(given))
        return parts.push_back(*routed);
    const Transfer transfer = with_pageable_marked(given);
    auto src = query_->regions(transfer.src, transfer.bytes, "src");
    auto dst = query_->regions(transfer.dst, transfer.dst_bytes(), "dst");
    const auto require_whole_reals = [&](int64_t dst_position, bool whole) {
        if (transfer.transforms() && (!whole || transfer.signature->at(dst_position).phase != 0))
            fail(SHEAF_ERR_UNSUPPORTED, "an element of the transform lies in two kinds of memory");
    };
    for (const Region &region : src)
        require_whole_reals(transfer.in_dst(region.begin),
                            region.begin % size_of(transfer.transform.from) == 0);
    for (Region &region : dst) {
        require_whole_reals(region.begin, true);
        region.begin = transfer.in_src(region.begin);
    }
    src.push_back({transfer.bytes, {}});
    dst.push_back({transfer.bytes, {}});
    auto from = src.begin(), to = dst.begin();
    for (int64_t begin = 0; begin < transfer.bytes;) {
        const int64_t end = std::min(from[1].begin, to[1].begin);
        parts.push_back(
            decide(transfer.slice(begin, end - begin), from->memory_type, to->memory_type));
        from += from[1].begin == end ? 1 : 0;
        to += to[1].begin == end ? 1 : 0;
        begin = end;
    }
}

bool Router::lies_on(const Side &side, const Device &device) {
    const auto memory =
        query_ && side.footprint().count > 0 ? query_->if_uniform(side) : std::nullopt;
    return memory && memory->kind == SHEAF_MEMORY_DEVICE &&
           memory->reached_by(&device, Access::read);
}

std::vector<RoutedTransfer> Router::parts_of(const Side &side, int64_t bytes) {
    dst_access_ = Access::read;
    std::vector<RoutedTransfer> all = parts({side, side, bytes});
    dst_access_ = Access::write;
    return all;
}

} // namespace sheaf
