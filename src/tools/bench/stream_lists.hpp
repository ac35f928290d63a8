// The exchanges of mesh and particle codes, on one rank with messages to itself, where no switch of
// context hides their cost. Each time runs from the calls to the end of a stream synchronisation.
#pragma once

#include "tools/bench/report.hpp"

namespace sheaf::bench {

// A step of 512 boxes, or the creation of an exchange for 4,096.
void time_boxes(Report &report, int device, const std::string &name, bool creating);

void time_mesh(Report &report, int device, const std::string &name, bool reducing);

// The reverse sums through lists, which are constant, or else read at each step: then in any order,
// or sorted, or with the promise that no index repeats.
enum class MdStep : uint8_t {
    forward,
    reverse_constant,
    reverse_unordered,
    reverse_sorted,
    reverse_unique
};
void time_md(Report &report, int device, const std::string &name, MdStep step);

// A capacity far above the counts, beside one that just fits.
void time_md_capacity(Report &report, int device, const std::string &name, MdStep step);

} // namespace sheaf::bench
