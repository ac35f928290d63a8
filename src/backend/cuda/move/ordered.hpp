// Runs a launch of Kernel::ordered: keys, a stable sort, then a fold.
#pragma once

#include "backend/cuda/move/kernels.hpp"
#include "backend/cuda/runtime/stream_pool.hpp"

namespace sheaf::cuda {

size_t ordered_workspace_bytes(const simt::Launch &launch);

void run_ordered(const simt::Launch &launch, IndexReport *report, const double *pageable,
                 std::byte *workspace, cudaStream_t stream);

// Loads the kernels that `launch` needs.
void preload_ordered(const simt::Launch &launch, std::byte *workspace, cudaStream_t stream);

// Those of any launch. It blocks.
void load_ordered_kernels(StreamPool &pool, cudaStream_t stream);

} // namespace sheaf::cuda
