#include "backend/cuda/gemm/architectures.hpp"

#include "support/error.hpp"

#include <algorithm>
#include <tuple>

namespace sheaf::cuda::gemm {

const Architecture &architecture_for(const Code &code, const Platform &platform,
                                     const ReportedLimits &limits, int wanted) {
    const auto obstacle = [&](const Architecture *of) -> const char * {
        if ((of->generation == Generation::sm90 && !runs_sm90a(code, platform)) ||
            (of->generation == Generation::sm80 && !runs_sm80(code, platform)))
            return "the library has no code with that chip's instructions";
        return of->shared_bytes > limits.shared_bytes ? "a block has less shared memory" : nullptr;
    };
    // For an unknown chip, its kind of FP64 matters more than its number.
    const auto distance = [&](const Architecture *of) {
        return std::tuple(wanted == 0 ? obstacle(of) != nullptr : of->capability != wanted,
                          of->capability != platform.architecture,
                          of->generation == Generation::portable,
                          of->rates.has_fast_fp64() != (limits.fp32_per_fp64 <= 4),
                          std::abs(of->capability - platform.architecture));
    };
    const Architecture *nearest = std::ranges::min(all_architectures, {}, distance);
    if (wanted != 0 && obstacle(nearest) != nullptr)
        fail(SHEAF_ERR_UNSUPPORTED, "SHEAF_GEMM_ARCH is ", wanted, ", but on this GPU of sm_",
             platform.architecture, ' ', obstacle(nearest));
    return *nearest;
}

} // namespace sheaf::cuda::gemm
