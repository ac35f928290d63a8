#include "backend/simt/tile_table.hpp"

#include "support/error.hpp"

#include <utility>

namespace sheaf::simt {

std::optional<Launches::TransferKey> Launches::key_of(const Transfer &transfer) {
    if (!transfer.plain() || transfer.src.indexed() || transfer.dst.indexed())
        return std::nullopt;
    const auto of = [](const Side &side) {
        return SideKey{side.strip.node, side.strip.count, side.strip.stride, side.offset,
                       side.address % 32};
    };
    return TransferKey{transfer.bytes, of(transfer.src), of(transfer.dst), transfer.selector};
}

void Launches::add(const Launch &launch, const Transfer &transfer) {
    std::string bytes;
    const auto append = [&](const auto &part) {
        bytes.append(reinterpret_cast<const char *>(&part), sizeof part);
    };
    append(launch.job);
    append(launch.selector);
    append(launch.loop);
    append(launch.tiles);
    const auto [known, added] =
        numbers_.try_emplace(std::move(bytes), static_cast<uint32_t>(shapes_.size()));
    if (added)
        shapes_.push_back(launch);
    moves_.push_back({launch.src, launch.dst, launch.relocation, known->second});
    tiles_ += launch.tiles;
    if (const auto key = key_of(transfer))
        known_.emplace(*key, Move{launch.src - transfer.src.address,
                                  launch.dst - transfer.dst.address,
                                  {},
                                  known->second});
}

bool Launches::add_if_known(const Transfer &transfer) {
    const auto key = key_of(transfer);
    const auto found = key ? known_.find(*key) : known_.end();
    if (found == known_.end())
        return false;
    const Move &like = found->second;
    moves_.push_back({transfer.src.address + like.src, transfer.dst.address + like.dst,
                      transfer.relocation, like.shape});
    tiles_ += shapes_[like.shape].tiles;
    return true;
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
        count += launches.shapes()[move.shape].blocks();
    if (count > INT32_MAX)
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
