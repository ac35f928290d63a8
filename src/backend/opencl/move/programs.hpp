// The programs of moves: one source, specialised by defines.
#pragma once

#include "backend/opencl/runtime/context.hpp"
#include "backend/simt/choose.hpp"

namespace sheaf::opencl {

// The kernels take 8 buffers, or 32, or 128 and so on, up to as many as their arguments hold.
constexpr int32_t fewest_buffers = 8;
int32_t most_buffers(const Limits &limits);
int32_t capacity_for(int32_t buffers, const Limits &limits);

// How much of a job the kernel of a lone move takes as an argument.
size_t job_argument_bytes(const simt::Launch &launch);

// For a lone strided move. It takes two buffers, their offsets and the job.
Kernel &nest_kernel(Context &context, const simt::Launch &launch);

// For any other. It takes fewest_buffers, a PlanTile and the job.
Kernel &kernel_alone(Context &context, const simt::Launch &launch);

// It takes `capacity` buffers, the offsets of the tiles and of the jobs, and a DeviceTable.
Kernel &plan_kernel(Context &context, std::span<const simt::Launch> shapes, int64_t tiles,
                    bool with_table, int32_t capacity);

struct OrderedKernels {
    Kernel &make_keys, &sort_few, &merge, &find_straddles, &fold;
};
OrderedKernels ordered_kernels(Context &context, int32_t capacity);

} // namespace sheaf::opencl
