// Keeps a plan's arithmetic in order where several elements meet one target, in the fewest
// launches.
#pragma once

#include "backend/interface/target_table.hpp"
#include "engine/route.hpp"

namespace sheaf {

struct PlanOrder {
    // For each part. Those of one wave may run in any order, once earlier waves are done.
    std::vector<size_t> waves;
    std::map<Device *, TargetTable> tables; // which run with wave 0
};

// It also sets each transfer's `overlap`.
PlanOrder order_overlaps(std::span<RoutedTransfer> parts);

} // namespace sheaf
