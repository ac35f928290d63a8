// A ring of stages in shared memory, followed by their barriers. Producers fill the stages and
// consumers empty them.
#pragma once

#include "backend/cuda/gemm/common/ptx.cuh"

namespace sheaf::cuda::gemm {

template <int stages, int bytes_of_stage>
class SmemRing {
public:
    static constexpr int stage_bytes = bytes_of_stage;
    static constexpr int bytes = stages * (stage_bytes + 2 * Barrier::bytes);

    SHEAF_DEVICE explicit SmemRing(uint32_t base) : base_(base) {}

    [[nodiscard]] SHEAF_DEVICE uint32_t stage() const { return base_ + index_ * stage_bytes; }
    [[nodiscard]] SHEAF_DEVICE uint32_t parity() const { return parity_; }

    // Passes when the copies into the stage have landed.
    [[nodiscard]] SHEAF_DEVICE Barrier filled() const {
        return {base_ + stages * stage_bytes + index_ * Barrier::bytes};
    }
    // Passes when the consumers have read the stage.
    [[nodiscard]] SHEAF_DEVICE Barrier emptied() const {
        return {filled().address + stages * Barrier::bytes};
    }

    // Called by every thread, with the arrivals that each kind of barrier waits for.
    SHEAF_DEVICE void initialise(int thread, int producers, int consumers) const {
        if (thread < stages) {
            Barrier{filled().address + thread * Barrier::bytes}.initialise(producers);
            Barrier{emptied().address + thread * Barrier::bytes}.initialise(consumers);
        }
    }

    SHEAF_DEVICE void advance() {
        if (++index_ == stages) {
            index_ = 0;
            parity_ ^= 1;
        }
    }

    SHEAF_DEVICE void release() {
        emptied().arrive();
        advance();
    }

private:
    uint32_t base_;
    uint32_t index_ = 0;
    uint32_t parity_ = 0;
};

} // namespace sheaf::cuda::gemm
