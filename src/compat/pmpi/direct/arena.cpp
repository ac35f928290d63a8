#include "compat/pmpi/direct/arena.hpp"

#include "compat/pmpi/direct/job.hpp"
#include "compat/pmpi/settings.hpp"

#include <map>

namespace sheaf::pmpi {
namespace {

// The largest block that the library's pool keeps for good, and that peers keep open.
constexpr int64_t largest_slab = int64_t{64} << 20;
constexpr int64_t extent_alignment = 256;

struct Slab {
    Block block;
    sheaf_ipc_handle handle;
    std::map<int64_t, int64_t> used{}; // the end of each extent, by its offset
};

struct Arena {
    std::vector<Slab> slabs;
    std::map<std::pair<int, int64_t>, Block> opened; // by the owner and its slab
};

Arena &arena() {
    static auto *const once = new Arena;
    return *once;
}

int64_t slab_bytes() {
    return std::min(largest_slab, settings().ipc_bytes / 4);
}

// The first gap that is large enough.
std::optional<int64_t> gap_in(const Slab &slab, int64_t bytes) {
    int64_t offset = 0;
    for (const auto &[begin, end] : slab.used) {
        if (offset + bytes <= begin)
            break;
        offset = (end + extent_alignment - 1) / extent_alignment * extent_alignment;
    }
    return offset + bytes <= slab_bytes() ? std::optional(offset) : std::nullopt;
}

bool grow(int device) {
    if (std::ssize(arena().slabs) >= settings().ipc_bytes / slab_bytes())
        return false;
    sheaf_ipc_handle handle{};
    std::optional<Block> block = shared_block(slab_bytes(), device, handle);
    if (block)
        arena().slabs.push_back({std::move(*block), handle});
    return block.has_value();
}

std::optional<Extent> find_extent(int64_t bytes, int device) {
    std::vector<Slab> &slabs = arena().slabs;
    for (size_t index = 0; index < slabs.size() || grow(device); ++index)
        if (const auto offset = gap_in(slabs[index], bytes)) {
            slabs[index].used.emplace(*offset, *offset + bytes);
            return Extent{static_cast<int64_t>(index), *offset, bytes, slabs[index].handle};
        }
    return std::nullopt;
}

} // namespace

std::optional<Block> shared_block(int64_t bytes, int device, sheaf_ipc_handle &handle) {
    sheaf_block block = nullptr;
    if (sheaf_pool_acquire_shared(bytes, device, &handle, &block) != SHEAF_SUCCESS)
        return std::nullopt;
    return Block(block);
}

Extents::~Extents() {
    const std::scoped_lock lock(job->mutex);
    for (const Extent &extent : list)
        arena().slabs[static_cast<size_t>(extent.slab)].used.erase(extent.offset);
}

std::shared_ptr<const Extents> Extents::take(const View &message, int device) {
    if (message.bytes() > settings().ipc_bytes)
        return nullptr;
    const std::scoped_lock lock(job->mutex);
    auto taken = std::make_shared<Extents>();
    const int64_t longest = message.whole_elements_in(slab_bytes());
    for (int64_t rest = message.bytes(); rest > 0; rest -= longest) {
        const auto extent = find_extent(std::min(rest, longest), device);
        if (!extent)
            return nullptr;
        taken->list.push_back(*extent);
    }
    return taken;
}

void *address_of(const Extent &extent, int owner, int device) {
    const std::scoped_lock lock(job->mutex);
    if (owner == job->rank)
        return arena().slabs[static_cast<size_t>(extent.slab)].block.at(extent.offset);
    auto known = arena().opened.find({owner, extent.slab});
    if (known == arena().opened.end()) {
        sheaf_block block = nullptr;
        check(sheaf_block_open(&extent.handle, device, &block));
        known = arena().opened.emplace(std::pair(owner, extent.slab), Block(block)).first;
    }
    return known->second.at(extent.offset);
}

void close_arena() {
    arena() = {};
}

} // namespace sheaf::pmpi
