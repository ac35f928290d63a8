#include "backend/simt/tile_table.hpp"

#include "support/error.hpp"

#include <string>
#include <unordered_map>
#include <utility>

namespace sheaf::simt {

bool add_tile_loops(std::span<Launch> launches) {
    // Enough blocks to keep the memory busy, and few enough to be resident at once.
    constexpr int64_t blocks_for_all = 512, least_blocks = 32;
    const auto counted = [](const Launch &launch) { return launch.loop.count.value != nullptr; };
    const int64_t blocks =
        std::max(blocks_for_all / std::max<int64_t>(std::ranges::count_if(launches, counted), 1),
                 least_blocks);
    bool any = false;
    for (Launch &launch : launches)
        if (counted(launch) && launch.tiles > blocks) {
            launch.loop.stride = static_cast<uint32_t>(blocks);
            any = true;
        }
    return any;
}

TileTable::TileTable(std::span<const Launch> launches) {
    std::unordered_map<std::string, uint32_t> numbers;
    for (const Launch &launch : launches) {
        const TileLoop loop = launch.loop.stride != 0 ? launch.loop : TileLoop{};
        std::string bytes(reinterpret_cast<const char *>(&launch.job), sizeof launch.job);
        bytes.append(reinterpret_cast<const char *>(&launch.selector), sizeof launch.selector);
        bytes.append(reinterpret_cast<const char *>(&loop), sizeof loop);
        const auto [known, added] =
            numbers.try_emplace(std::move(bytes), static_cast<uint32_t>(jobs_.size()));
        if (added)
            jobs_.push_back({launch.job, launch.selector, loop});
        const int64_t blocks = launch.blocks();
        if (blocks > INT32_MAX - std::ssize(tiles_))
            fail(SHEAF_ERR_LIMIT, "the plan needs more blocks than one launch holds");
        for (uint32_t tile = 0; tile < blocks; ++tile)
            tiles_.push_back({launch.src, launch.dst, known->second, tile, launch.relocation});
    }
    if (std::ssize(tiles_) > few_plan_tiles)
        return;
    std::vector<PlanJob> own;
    for (PlanTile &tile : tiles_)
        own.push_back(jobs_[std::exchange(tile.job, static_cast<uint32_t>(own.size()))]);
    jobs_ = std::move(own);
}

} // namespace sheaf::simt
