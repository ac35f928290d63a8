#include "backend/simt/tile_table.hpp"

#include "support/error.hpp"

#include <utility>

namespace sheaf::simt {

void Launches::add(const Launch &launch) {
    key_.clear();
    const auto append = [&](const auto &part) {
        key_.append(reinterpret_cast<const char *>(&part), sizeof part);
    };
    append(launch.job);
    append(launch.selector);
    append(launch.loop);
    append(launch.tiles);
    // Neighbours often have one shape, and comparing is faster than hashing.
    const uint32_t shape =
        key_ == last_key_
            ? moves_.back().shape
            : numbers_.try_emplace(key_, static_cast<uint32_t>(shapes_.size())).first->second;
    key_.swap(last_key_);
    if (shape == shapes_.size())
        shapes_.push_back(launch);
    moves_.push_back({launch.src, launch.dst, launch.relocation, shape});
    tiles_ += launch.tiles;
}

bool Launches::add_tile_loops() {
    // Enough blocks to keep the memory busy, and few enough to be resident at once.
    constexpr int64_t blocks_for_all = 512, least_blocks = 32;
    const auto counted = [&](const Move &move) {
        return shapes_[move.shape].loop.count.value != nullptr;
    };
    const int64_t blocks =
        std::max(blocks_for_all / std::max<int64_t>(std::ranges::count_if(moves_, counted), 1),
                 least_blocks);
    bool any = false;
    for (Launch &launch : shapes_)
        if (launch.loop.count.value != nullptr && launch.tiles > blocks) {
            launch.loop.stride = static_cast<uint32_t>(blocks);
            any = true;
        }
    return any;
}

Launch Launches::operator[](size_t index) const {
    const Move &move = moves_[index];
    Launch launch = shapes_[move.shape];
    launch.src = move.src;
    launch.dst = move.dst;
    launch.relocation = move.relocation;
    return launch;
}

TileTable::TileTable(const Launches &launches) {
    for (const Launch &shape : launches.shapes())
        jobs_.push_back(
            {shape.job, shape.selector, shape.loop.stride != 0 ? shape.loop : TileLoop{}});
    int64_t count = 0;
    for (const Launches::Move &move : launches.moves())
        if ((count += launches.shapes()[move.shape].blocks()) > INT32_MAX)
            fail(SHEAF_ERR_LIMIT, "the plan needs more blocks than one launch holds");
    reserve_in_huge_pages(tiles_, static_cast<size_t>(count));
    for (const Launches::Move &move : launches.moves())
        for (uint32_t tile = 0; tile < launches.shapes()[move.shape].blocks(); ++tile)
            tiles_.push_back({move.src, move.dst, move.shape, tile, move.relocation});
    if (count > few_plan_tiles)
        return;
    std::vector<PlanJob> own;
    for (PlanTile &tile : tiles_)
        own.push_back(jobs_[std::exchange(tile.job, static_cast<uint32_t>(own.size()))]);
    jobs_ = std::move(own);
}

} // namespace sheaf::simt
