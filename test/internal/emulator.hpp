// Runs the GPU's own tiles on the host, one thread after another.
#pragma once

#include <sheaf.h>

#include <set>
#include <string>
#include <vector>

namespace sheaf::test {

class Emulator {
public:
    sheaf_status run(const sheaf_move &move, bool general_only);

    // Of the kernels for arithmetic, or of the others.
    [[nodiscard]] std::vector<std::string> never_ran(bool arithmetic) const;

private:
    std::set<int> seen_;
    bool alone_ = false; // moves take turns as launches of their own and as parts of a plan
};

} // namespace sheaf::test
