// TMA loads, and the barriers of a cluster.
#pragma once

#include "backend/cuda/gemm/common/ptx.cuh"
#include "backend/cuda/gemm/sm90/wgmma/params.hpp"

namespace sheaf::cuda::gemm::wgmma {

// Arrives, and holds the phase open until so many bytes have landed.
SHEAF_DEVICE void expect_bytes(Barrier barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier.address),
                 "r"(bytes)
                 : "memory");
}

// Arrives at the same barrier in the cluster's block of that rank.
SHEAF_DEVICE void arrive_in(Barrier barrier, int rank, bool wanted) {
    asm volatile("{\n"
                 ".reg .pred wanted;\n"
                 ".reg .b32 there;\n"
                 "setp.ne.b32 wanted, %2, 0;\n"
                 "@wanted mapa.shared::cluster.u32 there, %0, %1;\n"
                 "@wanted mbarrier.arrive.shared::cluster.b64 _, [there];\n"
                 "}" ::"r"(barrier.address),
                 "r"(rank), "r"(int{wanted})
                 : "memory");
}

// Makes the barriers' initialisation visible to TMA and to other blocks.
SHEAF_DEVICE void publish_barriers() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

SHEAF_DEVICE void sync_cluster() {
    asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
}

#define SHEAF_TMA_LOAD "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"

// Loads a TMA box, and multicasts it to the cluster's first `blocks` blocks if that is more than 1.
// Elements outside the operand arrive as zeros.
template <int blocks>
SHEAF_DEVICE void tma_load(uint32_t to, const TmaOperand &operand, int mn, int k_index, int matrix,
                           Barrier landed) {
    const int first = operand.k_major ? k_index : mn, second = operand.k_major ? mn : k_index;
    const int third = operand.batched ? matrix : 0;
    if constexpr (blocks == 1)
        asm volatile(SHEAF_TMA_LOAD " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(to), "l"(&operand.map),
                     "r"(first), "r"(second), "r"(third), "r"(landed.address)
                     : "memory");
    else
        asm volatile(SHEAF_TMA_LOAD
                     ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
                     "l"(&operand.map), "r"(first), "r"(second), "r"(third), "r"(landed.address),
                     "h"(uint16_t{(1 << blocks) - 1})
                     : "memory");
}

} // namespace sheaf::cuda::gemm::wgmma
