// Plans whose moves overlap, compared with a serial reference, bit for bit.
#pragma once

#include "support/place.hpp"
#include "support/reference.hpp"

namespace sheaf::test {

// Runs the moves as one plan to its end, and returns the status of the call or of the wait.
using PlanRunner = std::function<sheaf_status(std::span<const sheaf_move>)>;

PlanRunner library_plan_runner(sheaf_queue queue);

// Through sheaf_move_run. It goes on after an error, as a plan does after a bad index.
PlanRunner move_by_move_runner(sheaf_queue queue);

// Checks `rounds` plans of 1 to 30 moves onto one array, and stops at the first that fails. They
// hold only kinds that a GPU has. SHEAF_TEST_PERCENT scales the rounds.
void check_random_plans(const Place &place, const PlanRunner &run, uint64_t seed, int rounds);

// A narrowing sum and a widening copy of `reals` numbers, with the scale in a memory of its own.
void check_long_transforms(const Place &place, sheaf_memory scale_memory, int64_t reals);

// The same for every pair of kinds of memory. It needs a GPU.
void check_transforms_between_memories(int64_t reals);

} // namespace sheaf::test
