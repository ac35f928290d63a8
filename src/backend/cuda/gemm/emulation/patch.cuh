// How a pass reads a patch of an operand, and writes it to a plane.
#pragma once

#include "backend/cuda/gemm/common/ptx.cuh"
#include "backend/cuda/gemm/emulation/params.hpp"

namespace sheaf::cuda::gemm::emulation {

// Gathers the low bytes of four words.
SHEAF_DEVICE uint32_t low_bytes(const uint32_t *four) {
    return __byte_perm(__byte_perm(four[0], four[1], 0x40), __byte_perm(four[2], four[3], 0x40),
                       0x5410);
}

SHEAF_DEVICE void store_low_bytes(void *to, const uint32_t (&words)[vector_bytes]) {
    Vec<float> packed;
#pragma unroll
    for (int word = 0; word < 4; ++word)
        packed.at[word] = __uint_as_float(low_bytes(words + 4 * word));
    store_global(to, packed, true);
}

// Eight neighbouring lanes share a line, and each takes every eighth value. So a warp reads whole
// sectors whichever stride is 1. The planes keep that order of k, which is the same for A and B.
class PatchShare {
public:
    static constexpr int values = vector_bytes, lanes = patch_k / values;
    static_assert(patch_lines * lanes == pass_threads);

    SHEAF_DEVICE explicit PatchShare(const PassParams &params)
        : mn(int64_t{blockIdx.x} * patch_lines + threadIdx.x / lanes),
          lane(static_cast<int>(threadIdx.x % lanes)), params_(params) {}

    [[nodiscard]] SHEAF_DEVICE bool exists() const { return mn < params_.mn_count; }
    [[nodiscard]] SHEAF_DEVICE Line line() const { return exists() ? params_.lines[mn] : Line{}; }

    // Elements outside the operand are zeros.
    template <int parts>
    SHEAF_DEVICE void read(double (&numbers)[values][parts], int64_t patch) const {
        const OperandView &from = params_.from;
        const int64_t first_k = patch * patch_k + lane;
        const int left =
            exists() ? static_cast<int>(lesser<int64_t>(params_.k - first_k, patch_k)) : 0;
        const char *address = from.data + mn * from.mn_stride + first_k * from.k_stride;
#pragma unroll
        for (int i = 0; i < values; ++i, address += lanes * from.k_stride)
#pragma unroll
            for (int part = 0; part < parts; ++part)
                numbers[i][part] =
                    i * lanes < left ? __ldg(reinterpret_cast<const double *>(address) + part) : 0;
    }

    // In the first plane. The rows of A are reordered within each 64, so that the sums of a thread
    // of the main loop are those of 16 consecutive rows.
    [[nodiscard]] SHEAF_DEVICE char *place(int64_t patch) const {
        const OperandPlanes &to = params_.to;
        const int64_t line = params_.is_b ? mn : (mn & ~62) | (mn & 14) << 2 | (mn & 48) >> 3;
        const int within = lane * values & (to.stage_bytes - 1);
        return to.data + (patch * patch_k + lane * values - within) * to.lines +
               line * to.stage_bytes + within;
    }

    int64_t mn;
    int lane;

private:
    const PassParams &params_;
};

} // namespace sheaf::cuda::gemm::emulation
