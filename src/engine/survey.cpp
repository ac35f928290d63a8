#include "engine/survey.hpp"

#include "layout/walk.hpp"
#include "support/error.hpp"

#include <sys/uio.h>
#include <unistd.h>

namespace sheaf {
namespace {

// No kind of memory is mapped or registered in smaller units.
constexpr uintptr_t page_bytes = 4096;

uintptr_t moved(uintptr_t address, int64_t offset) {
    return address + static_cast<uint64_t>(offset);
}

Residence residence_of(const Location &location) {
    return {location.kind, location.device};
}

// CUDA knows nothing of an address past the end of a device buffer, but neither is it host memory.
bool unmapped(uintptr_t address) {
    char byte = 0;
    const iovec here{&byte, 1}, there{reinterpret_cast<void *>(address), 1};
    return process_vm_readv(getpid(), &here, 1, &there, 1, 0) < 0 && errno == EFAULT;
}

} // namespace

Location Surveyor::ask(uintptr_t address) {
    if (address / page_bytes == pageable_page_)
        return {};
    if (const auto known = allocations_.upper_bound(address);
        known != allocations_.end() && known->second.begin <= address)
        return known->second;
    const Location location = memory_.locate(address);
    if (answers_ != nullptr)
        answers_->emplace_back(address, location);
    if (location.kind == SHEAF_MEMORY_PAGEABLE)
        pageable_page_ = address / page_bytes;
    else if (remembers_ || answers_ != nullptr)
        allocations_.emplace(location.end, location);
    return location;
}

// Pageable memory has no known extent. A layout that begins and ends in it could touch a GPU
// allocation in between only by leaping a wide gap.
std::optional<Residence> Surveyor::whole(const Strip &strip, uintptr_t address) {
    const uintptr_t last = moved(address, strip.high() - 1);
    const Location location = ask(moved(address, strip.low()));
    // What a graph allocates has an address during capture, but CUDA does not know it until it
    // runs.
    if (location.kind == SHEAF_MEMORY_PAGEABLE && stream_ != nullptr && stream_->capturing() &&
        unmapped(address))
        return Residence{SHEAF_MEMORY_DEVICE, stream_->device()};
    if (location.kind == SHEAF_MEMORY_PAGEABLE
            ? !strip.scattered() && ask(last).kind == SHEAF_MEMORY_PAGEABLE
            : last < location.end)
        return residence_of(location);
    return std::nullopt;
}

std::optional<Residence> Surveyor::at_a_glance(const Side &side) {
    return whole(side.footprint(), side.address);
}

class Surveyor::Walk {
public:
    std::vector<Region> regions;

    Walk(Surveyor &surveyor, const char *name) : surveyor_(surveyor), name_(name) {}

    void visit(const Strip &strip, uintptr_t address) {
        const Node &node = *strip.node;
        if (const auto residence = surveyor_.whole(strip, address))
            return add(*residence, address, strip.size());
        if (strip.contiguous())
            return run(address, strip.size());
        if (strip.count > 1)
            return copies(strip, address);
        if (node.shape == Shape::repeat)
            return visit(node.copies(), address);
        for (int64_t index = 0; index < node.count; ++index)
            visit(node.block(index), moved(address, node.offsets[index]));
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
    void add(Residence residence, uintptr_t address, int64_t bytes) {
        if (regions.empty() || regions.back().residence != residence) {
            regions.push_back({position_, residence});
            if (residence.kind == SHEAF_MEMORY_PAGEABLE)
                pageable_starts_.push_back(address);
        }
        position_ += bytes;
    }

    [[nodiscard]] bool all_pageable(const Strip &strip, uintptr_t address) const {
        Walk probe(surveyor_, name_);
        probe.visit(strip, address);
        return probe.regions.size() == 1 &&
               probe.regions[0].residence.kind == SHEAF_MEMORY_PAGEABLE;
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
        const Location first = surveyor_.ask(address);
        Location next = first;
        while (next.kind != SHEAF_MEMORY_PAGEABLE && next.end < end &&
               residence_of(next) == residence_of(first))
            next = surveyor_.ask(std::max(next.end, address + 1));
        if (first.kind != SHEAF_MEMORY_PAGEABLE && residence_of(next) == residence_of(first))
            return add(residence_of(first), address, bytes);
        const Residence last = residence_of(surveyor_.ask(end - 1));
        if (residence_of(first).on_gpu() || last.on_gpu())
            fail(SHEAF_ERR_ARGUMENT, "the layout of ", name_, " has a run of ", bytes, " bytes at ",
                 reinterpret_cast<void *>(address), " that crosses the end of a GPU allocation");
        add({}, address, bytes); // partly registered: only the processor reaches it all
    }

    Surveyor &surveyor_;
    const char *name_;
    int64_t position_ = 0;
    std::vector<uintptr_t> pageable_starts_;
};

std::vector<Region> Surveyor::regions(const Side &side, int64_t bytes, const char *name) {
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
