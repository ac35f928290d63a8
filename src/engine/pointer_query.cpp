#include "engine/pointer_query.hpp"

#include "layout/walk.hpp"
#include "support/error.hpp"

#include <sys/uio.h>
#include <unistd.h>

namespace sheaf {
namespace {

constexpr uintptr_t page_bytes = 4096;

uintptr_t moved(uintptr_t address, int64_t offset) {
    return address + static_cast<uint64_t>(offset);
}

MemoryType memory_type_of(const Allocation &allocation) {
    return {allocation.kind, allocation.device, allocation.protection};
}

// Whether one part of a move may span both. Device memory has one GPU, whose access alone counts.
bool alike(const MemoryType &one, const MemoryType &other) {
    const auto agree_on = [&](Access access) {
        return one.reached_by(one.device, access) == other.reached_by(one.device, access);
    };
    return one.kind == other.kind && one.device == other.device &&
           (one.kind == SHEAF_MEMORY_DEVICE ? agree_on(Access::read) && agree_on(Access::write)
                                            : one.protection == other.protection);
}

// What a layout in both mappings counts as. Nothing if no one GPU or processor may read both.
std::optional<MemoryType> joined(const MemoryType &one, const MemoryType &other) {
    if (other.kind == SHEAF_MEMORY_PAGEABLE)
        return std::nullopt;
    MemoryType both = one.on_gpu() || !other.on_gpu() ? one : other;
    both.protection = {one.protection.no_read | other.protection.no_read,
                       one.protection.no_write | other.protection.no_write};
    both.several_mappings = true;
    if (both.on_gpu() && !both.reached_by(both.device, Access::read))
        return std::nullopt;
    return both;
}

// No backend knows an address past the end of a device buffer, but neither is it host memory.
bool unmapped(uintptr_t address) {
    char byte = 0;
    const iovec here{&byte, 1}, there{reinterpret_cast<void *>(address), 1};
    return process_vm_readv(getpid(), &here, 1, &there, 1, 0) < 0 && errno == EFAULT;
}

} // namespace

void MemoryType::require(Access access, const char *name) const {
    if (kind == SHEAF_MEMORY_DEVICE && !protection.allows(device->ordinal(), access))
        fail(SHEAF_ERR_ARGUMENT, name, " lies in a mapping that GPU ", device->number(),
             " may not ", access == Access::read ? "read" : "write", ": ",
             device->capabilities.how_to_grant_access);
}

void MemoryType::require_context_of(const Device *gpu, const char *name) const {
    if (kind == SHEAF_MEMORY_DEVICE && gpu != nullptr && device != gpu &&
        !device->capabilities.flat_addresses && &device->backend() == &gpu->backend())
        fail(SHEAF_ERR_ARGUMENT, name,
             " is a buffer of another context than the queue's: it is on GPU ", device->number(),
             ", and the queue on GPU ", gpu->number());
}

// Memory is registered by the byte, so a pageable address says nothing about the rest of its page.
Allocation PointerQuery::ask(uintptr_t address) {
    if (address == last_pageable_)
        return {};
    if (address >= last_.begin && address < last_.end)
        return last_;
    if (const auto known = allocations_.upper_bound(address);
        known != allocations_.end() && known->second.begin <= address)
        return last_ = known->second;
    const Allocation allocation = locator_.locate(address);
    // A walk from one allocation to the next would never end.
    if (allocation.kind != SHEAF_MEMORY_PAGEABLE &&
        (address < allocation.begin || address >= allocation.end))
        fail(SHEAF_ERR_DEVICE, "the driver gives no range for the memory at ",
             reinterpret_cast<void *>(address));
    if (answers_ != nullptr)
        answers_->emplace_back(address, allocation);
    if (allocation.kind == SHEAF_MEMORY_PAGEABLE) {
        last_pageable_ = address;
        return allocation;
    }
    if (remembers_ || answers_ != nullptr)
        allocations_.emplace(allocation.end, allocation);
    return last_ = allocation;
}

// Pageable memory has no known extent. A layout that begins and ends in it could touch a GPU
// allocation in between only by leaping a wide gap.
std::optional<MemoryType> PointerQuery::whole(const Strip &strip, uintptr_t address) {
    const uintptr_t first = moved(address, strip.low()), last = moved(address, strip.high() - 1);
    const Allocation allocation = ask(first);
    // What a graph allocates has an address during capture, but the driver does not know it until
    // it runs.
    if (allocation.kind == SHEAF_MEMORY_PAGEABLE && stream_ != nullptr && stream_->capturing() &&
        unmapped(address))
        return MemoryType{SHEAF_MEMORY_DEVICE, &stream_->device()};
    if (allocation.kind == SHEAF_MEMORY_PAGEABLE) {
        // A small host move without a queue is spared a question, which would add a third to it.
        const bool short_run = stream_ == nullptr && answers_ == nullptr && strip.contiguous() &&
                               first / page_bytes == last / page_bytes;
        if (short_run || (!strip.scattered() && ask(last).kind == SHEAF_MEMORY_PAGEABLE))
            return MemoryType{};
        return std::nullopt;
    }
    if (last < allocation.end)
        return memory_type_of(allocation);
    return last < allocation.reservation_end ? across_mappings(allocation, last) : std::nullopt;
}

// An array in device memory may have thousands of mappings, and a question about each would take
// longer than the kernel. So there the two ends stand for all.
std::optional<MemoryType> PointerQuery::across_mappings(const Allocation &first, uintptr_t last) {
    const Allocation final = ask(last);
    std::optional<MemoryType> all = joined(memory_type_of(first), memory_type_of(final));
    if (first.kind == SHEAF_MEMORY_DEVICE && final.kind == SHEAF_MEMORY_DEVICE &&
        !asks_every_mapping_)
        return all;
    for (Allocation next = first; all && next.end < final.begin;) {
        next = ask(next.end);
        all = joined(*all, memory_type_of(next));
    }
    return all;
}

std::optional<MemoryType> PointerQuery::if_uniform(const Side &side) {
    return whole(side.footprint(), side.address);
}

std::optional<MemoryType> PointerQuery::uniform(const Side &side, int64_t bytes, const char *name) {
    if (const auto memory_type = if_uniform(side))
        return memory_type;
    const Strip all = side.footprint();
    const auto found = side.indexed() ? regions({side.address, all}, all.size(), name)
                                      : regions(side, bytes, name);
    return found.size() == 1 ? std::optional(found[0].memory_type) : std::nullopt;
}

// Access is granted by the allocation, the pool or the mapping, so each is asked about.
bool PointerQuery::reached_by_peer(const Side &side, int64_t bytes, Device &device,
                                   Access access) const {
    const auto reached = [&](const Allocation &memory) {
        return memory.kind != SHEAF_MEMORY_DEVICE || memory.device == &device ||
               (&memory.device->backend() == &device.backend() &&
                device.reaches_peer(memory, access));
    };
    // Asking about a mapping takes as long as staging so many bytes, and staging is always right.
    constexpr int64_t bytes_for_a_question = 64 << 10, free_questions = 16;
    const Strip all = side.footprint();
    const Allocation first = locator_.locate(moved(side.address, all.low()));
    if (!reached(first) ||
        (first.reservation_end != 0 &&
         (all.high() - all.low()) / static_cast<int64_t>(first.end - first.begin) >
             free_questions + bytes / bytes_for_a_question))
        return false;

    Answers touched;
    PointerQuery again(locator_, nullptr, &touched);
    again.asks_every_mapping_ = true;
    if (!again.if_uniform(side))
        again.regions(side.indexed() ? Side{side.address, side.footprint()} : side,
                      side.indexed() ? side.footprint().size() : bytes, "a side");
    return std::ranges::all_of(touched, reached, &Answers::value_type::second);
}

class PointerQuery::Walk {
public:
    std::vector<Region> regions;

    Walk(PointerQuery &query, const char *name) : query_(query), name_(name) {}

    void visit(const Strip &strip, uintptr_t address) {
        const Node &node = *strip.node;
        if (const auto memory_type = query_.whole(strip, address))
            return add(*memory_type, address, strip.size());
        if (strip.contiguous())
            return run(address, strip.size());
        if (strip.count > 1)
            return copies(strip, address);
        if (node.shape == Shape::repeat)
            return visit(node.copies(), address);
        for (int64_t index = 0; index < node.count;)
            index = blocks_of_a_page(node, address, index);
    }

    void check_mapped() const {
        if (regions.size() > 1)
            for (const uintptr_t address : pageable_starts_)
                if (unmapped(address))
                    fail(SHEAF_ERR_ARGUMENT, "the layout of ", name_,
                         " leaves its allocation and touches ", reinterpret_cast<void *>(address),
                         ", which is not mapped");
    }

private:
    void add(MemoryType memory_type, uintptr_t address, int64_t bytes) {
        const uintptr_t buffer = memory_type.kind == SHEAF_MEMORY_DEVICE &&
                                         !memory_type.device->capabilities.flat_addresses
                                     ? query_.ask(address).begin
                                     : 0;
        if (std::exchange(buffer_, buffer) != buffer || regions.empty() ||
            !alike(regions.back().memory_type, memory_type)) {
            regions.push_back({position_, memory_type});
            if (memory_type.kind == SHEAF_MEMORY_PAGEABLE)
                pageable_starts_.push_back(address);
        }
        regions.back().memory_type.several_mappings |= memory_type.several_mappings;
        position_ += bytes;
    }

    [[nodiscard]] bool all_pageable(const Strip &strip, uintptr_t address) const {
        Walk probe(query_, name_);
        probe.visit(strip, address);
        return probe.regions.size() == 1 &&
               probe.regions[0].memory_type.kind == SHEAF_MEMORY_PAGEABLE;
    }

    // Visits the blocks from `first` on that lie in its page, and returns the next. Of many, the
    // first and the last speak for all, as the ends of a layout do.
    int64_t blocks_of_a_page(const Node &node, uintptr_t address, int64_t first) {
        constexpr int64_t many = 8;
        const auto start = [&](int64_t index) { return moved(address, node.offsets[index]); };
        const auto in_page = [&](int64_t index) {
            const Strip block = node.block(index);
            return moved(start(index), block.low()) / page_bytes == start(first) / page_bytes &&
                   moved(start(index), block.high() - 1) / page_bytes == start(first) / page_bytes;
        };
        int64_t end = first;
        while (end < node.count && in_page(end))
            ++end;
        end = std::max(end, first + 1);
        const bool pageable = end - first >= many &&
                              all_pageable(node.block(first), start(first)) &&
                              all_pageable(node.block(end - 1), start(end - 1));
        for (int64_t index = first; index < end; ++index)
            if (pageable)
                add({}, start(index), node.block(index).size());
            else
                visit(node.block(index), start(index));
        return end;
    }

    void copies(const Strip &strip, uintptr_t address) {
        // In short steps each run stays in its memory, so the first and the last copy speak for
        // all.
        const Strip one{strip.node, 1, 0};
        if (strip.count > 2 && std::abs(strip.stride) < wide_gap && all_pageable(one, address) &&
            all_pageable(one, moved(address, (strip.count - 1) * strip.stride)))
            return add({}, address, strip.size());
        const int64_t half = strip.count / 2;
        visit({strip.node, half, strip.stride}, address);
        visit({strip.node, strip.count - half, strip.stride}, moved(address, half * strip.stride));
    }

    // A run may cross neighbouring allocations. It is never cut, lest the cut split an element.
    void run(uintptr_t address, int64_t bytes) {
        const uintptr_t end = moved(address, bytes);
        const Allocation first = query_.ask(address);
        Allocation next = first;
        while (next.kind != SHEAF_MEMORY_PAGEABLE && next.end < end &&
               alike(memory_type_of(next), memory_type_of(first)))
            next = query_.ask(std::max(next.end, address + 1));
        MemoryType all = memory_type_of(first);
        if (first.kind != SHEAF_MEMORY_PAGEABLE && alike(memory_type_of(next), all))
            return add(all, address, bytes);
        const MemoryType last = memory_type_of(query_.ask(end - 1));
        if (all.on_gpu() || last.on_gpu() || memory_type_of(next).on_gpu())
            fail(SHEAF_ERR_ARGUMENT, "the layout of ", name_, " has a run of ", bytes, " bytes at ",
                 reinterpret_cast<void *>(address), " that crosses the end of a GPU allocation");
        // Partly registered: only the processor reaches it all, but queued work may use a part.
        if (all.kind == SHEAF_MEMORY_PAGEABLE)
            all = last;
        if (all.kind != SHEAF_MEMORY_PAGEABLE)
            all.protection = Protection::against_all_gpus();
        add(all, address, bytes);
    }

    PointerQuery &query_;
    const char *name_;
    int64_t position_ = 0;
    uintptr_t buffer_ = 0; // of the last region, if it may not span several
    std::vector<uintptr_t> pageable_starts_;
};

std::vector<Region> PointerQuery::regions(const Side &side, int64_t bytes, const char *name) {
    remembers_ = true;
    Walk walk(*this, name);
    for_each_strip(side.strip, 0, side.offset, side.offset + bytes,
                   [&](const Strip &strip, int64_t offset) {
                       walk.visit(strip, moved(side.address, offset));
                   });
    walk.check_mapped();
    return std::move(walk.regions);
}

} // namespace sheaf
