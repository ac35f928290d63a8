// Finds out what kind of memory a layout touches.
#pragma once

#include "backend/interface/backend.hpp"

#include <map>
#include <optional>
#include <vector>

namespace sheaf {

struct MemoryType {
    sheaf_memory kind = SHEAF_MEMORY_PAGEABLE;
    Device *device = nullptr;
    Protection protection{};
    bool several_mappings = false; // which a copy engine does not take in one call

    [[nodiscard]] bool on_gpu() const {
        return kind == SHEAF_MEMORY_DEVICE || kind == SHEAF_MEMORY_MANAGED;
    }
    // The backend whose every GPU may have work on it, if it is pinned or managed.
    [[nodiscard]] Backend *shared_within() const {
        return kind == SHEAF_MEMORY_PINNED || kind == SHEAF_MEMORY_MANAGED ? &device->backend()
                                                                           : nullptr;
    }
    // Whether a kernel on that GPU may touch it, without peer access.
    [[nodiscard]] bool reached_by(const Device *gpu, Access access) const {
        return kind != SHEAF_MEMORY_PAGEABLE &&
               (kind != SHEAF_MEMORY_PINNED || gpu->capabilities.reaches_pinned) &&
               (device == gpu ||
                (kind != SHEAF_MEMORY_DEVICE && &device->backend() == &gpu->backend())) &&
               protection.allows(gpu->ordinal(), access);
    }
    // Refuses device memory that its own GPU may not touch, since then nothing may.
    void require(Access access, const char *name) const;
    // Refuses a buffer that the queues of that GPU cannot take.
    void require_context_of(const Device *gpu, const char *name) const;
    bool operator==(const MemoryType &) const = default;
};

// A side's bytes from `begin` of a move up to the next region lie in one kind of memory.
struct Region {
    int64_t begin;
    MemoryType memory_type;
};

// Serves one call or one binding. An address may hold other memory by the next.
class PointerQuery {
public:
    using Answers = std::vector<std::pair<uintptr_t, Allocation>>;

    // Every question goes into `answers`, if given, so that it can be asked again.
    PointerQuery(Locator locator, Stream *stream, Answers *answers)
        : locator_(locator), stream_(stream), answers_(answers) {}

    void assume(const Allocation &allocation) { allocations_.emplace(allocation.end, allocation); }

    // The usual case, in a question or two. Nothing if it takes regions() to tell.
    std::optional<MemoryType> if_uniform(const Side &side);

    // `name` is the side's, for messages. The side has no index list.
    std::vector<Region> regions(const Side &side, int64_t bytes, const char *name);

    // Nothing if the side has several regions. One with an index list counts with all that it might
    // touch.
    std::optional<MemoryType> uniform(const Side &side, int64_t bytes, const char *name);

    // Whether kernels on `device` may touch a side that lies in another GPU's device memory.
    [[nodiscard]] bool reached_by_peer(const Side &side, int64_t bytes, Device &device,
                                       Access access) const;

private:
    class Walk;

    Allocation ask(uintptr_t address);
    std::optional<MemoryType> whole(const Strip &strip, uintptr_t address);
    std::optional<MemoryType> across_mappings(const Allocation &first, uintptr_t last);

    Locator locator_;
    Stream *stream_; // that the move is for, unless it is planned or has no queue
    Answers *answers_;
    bool remembers_ = false;
    bool asks_every_mapping_ = false;
    std::map<uintptr_t, Allocation> allocations_; // by their end
    Allocation last_;                             // of those that are not pageable
    uintptr_t last_pageable_ = 0;
};

} // namespace sheaf
