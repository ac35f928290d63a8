// Runs the GPU's own tiles on the host, one thread after another.
#pragma once

#include <sheaf.h>

#include <set>
#include <span>
#include <string>
#include <vector>

namespace sheaf::test {

class Emulator {
public:
    sheaf_status run(const sheaf_move &move, bool general_only);
    sheaf_status run_plan(std::span<const sheaf_move> moves);

    enum class Family : uint8_t { copies, arithmetic, extended };
    [[nodiscard]] std::vector<std::string> never_ran(Family family) const;

    // Plans whose target table had cells, and listed sources.
    int with_cells = 0, with_sources = 0;

private:
    std::set<int> seen_;
    bool alone_ = false; // moves take turns as launches of their own and as parts of a plan
};

} // namespace sheaf::test
