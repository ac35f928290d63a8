// How a product of doubles would run on the integer tensor cores: the blocks whose planes fit the
// workspace, and the predicted time.
#pragma once

#include "backend/cuda/gemm/common/cost_model.hpp"

#include <optional>

namespace sheaf::cuda::gemm::emulation {

// The padded sides of a block.
struct Block {
    int64_t rows, columns, k;
};

// The workspace holds a Header, the least sums, the lines of A and B, and then the planes. The
// pieces of the lines and the plain kernels' partial sums use the planes' room, before and after
// them.
struct EmulationPlan {
    int most_moduli;
    Block of_guard, of_residues;
    int64_t least_sums_at, lines_at, planes_at, bytes;
    double guard_us, microseconds; // of one matrix; the second with the usual count of moduli
};

// The best blocks with room for so many moduli. None if the smallest needs more than `most_bytes`.
std::optional<EmulationPlan> plan_for(const Product &product, int moduli,
                                      const HardwareInfo &hardware, int64_t most_bytes);

// Only if the mode allows it, and it is faster than the plain kernels or `forced`.
std::optional<EmulationPlan> faster_plan(const Product &product, double plain_us,
                                         const HardwareInfo &hardware, int64_t most_bytes,
                                         bool forced);

// A block's planes as a batch, with k in words.
GemmLaunch launch_of(const Block &block, int planes, const HardwareInfo &hardware);

// The smallest block that holds these sides.
Block padded(int64_t rows, int64_t columns, int64_t k);

// How many blocks share the measuring of a line.
int pieces_of(int64_t lines, int64_t k);

} // namespace sheaf::cuda::gemm::emulation
