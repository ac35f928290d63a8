// The table by which each block of a plan finds its job.
#pragma once

#include "backend/simt/choose.hpp"

namespace sheaf::simt {

// So few blocks all run at once, and take as long as their chain of dependent loads.
constexpr int64_t few_plan_tiles = 128;

// Gives the large moves that have a count a loop over their tiles. False if there is none.
bool add_tile_loops(std::span<Launch> launches);

// The tiles of all launches, and their distinct jobs. If there are few, tile i has job i.
class TileTable {
public:
    explicit TileTable(std::span<const Launch> launches);

    [[nodiscard]] std::span<const PlanTile> tiles() const { return tiles_; }
    [[nodiscard]] std::span<const PlanJob> jobs() const { return jobs_; }

private:
    std::vector<PlanTile> tiles_;
    std::vector<PlanJob> jobs_;
};

} // namespace sheaf::simt
