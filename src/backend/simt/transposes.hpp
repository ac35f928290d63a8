// Builds the jobs of the two tiles that turn data in shared memory.
#pragma once

#include "backend/simt/job.hpp"

namespace sheaf::simt {

// Both return the number of tiles, or 0 if the tile does not suit the loops. The job is all zero.
int64_t make_transpose_job(const LoopNest &loops, int width, TransposeJob &job);
int64_t make_permute_job(const LoopNest &loops, int width, PermuteJob &job);

} // namespace sheaf::simt
