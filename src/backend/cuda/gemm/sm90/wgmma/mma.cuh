// A warpgroup's asynchronous product of two panels in shared memory.
#pragma once

#include "backend/cuda/gemm/common/ptx.cuh"
#include "backend/cuda/gemm/sm90/wgmma/tiles.hpp"

namespace sheaf::cuda::gemm::wgmma {

constexpr int tma_box_bytes = tma_box_mn * swizzle_bytes;

// One instruction takes a quarter of a stage.
constexpr int steps = 4;

// wgmma's descriptor for one step of a panel. A panel is a row of TMA boxes, each with 64 swizzled
// rows of 128 bytes. A row runs along k if the operand is K-major, and else along m or n.
template <bool k_major>
SHEAF_DEVICE uint64_t matrix_descriptor(uint32_t panel, int step) {
    constexpr uint32_t granule = 16, address_mask = 0x3FFFF;
    constexpr uint32_t step_bytes = (k_major ? swizzle_bytes : tma_box_bytes) / steps;
    constexpr uint64_t next_tma_box = tma_box_bytes / granule,
                       next_eight_rows = 8 * swizzle_bytes / granule;
    constexpr uint64_t widest_swizzle = 1;
    const uint32_t start = (panel & address_mask) / granule + step * (step_bytes / granule);
    return widest_swizzle << 62 | next_eight_rows << 32 | (start + uint32_t{next_tma_box << 16});
}

#define SHEAF_SUMS_4(as, i) as(sums[i]), as(sums[(i) + 1]), as(sums[(i) + 2]), as(sums[(i) + 3])
#define SHEAF_SUMS_16(as, i)                                                                       \
    SHEAF_SUMS_4(as, i), SHEAF_SUMS_4(as, (i) + 4), SHEAF_SUMS_4(as, (i) + 8),                     \
        SHEAF_SUMS_4(as, (i) + 12)
#define SHEAF_SUMS_64(as, i)                                                                       \
    SHEAF_SUMS_16(as, i), SHEAF_SUMS_16(as, (i) + 16), SHEAF_SUMS_16(as, (i) + 32),                \
        SHEAF_SUMS_16(as, (i) + 48)
#define SHEAF_FIRST_64                                                                             \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, "   \
    "%20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, "   \
    "%38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, "   \
    "%56, %57, %58, %59, %60, %61, %62, %63"
#define SHEAF_NEXT_64                                                                              \
    "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, "   \
    "%82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, "   \
    "%100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, "   \
    "%115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define SHEAF_INPUTS                                                                               \
    "l"(of_b), "l"(of_a), "r"(int{adds}), "n"(int{!b_k_major}), "n"(int{!a_k_major})
#define SHEAF_WGMMA(types, narrow_transposes, wide_transposes)                                     \
    if constexpr (count == 64)                                                                     \
        asm volatile("{\n.reg .pred adds;\nsetp.ne.b32 adds, %66, 0;\n"                            \
                     "wgmma.mma_async.sync.aligned.m64n128" types " {" SHEAF_FIRST_64              \
                     "}, %64, %65, adds, 1, 1" narrow_transposes ";\n}"                            \
                     : SHEAF_SUMS_64("+f", 0)                                                      \
                     : SHEAF_INPUTS                                                                \
                     : "memory");                                                                  \
    else                                                                                           \
        asm volatile("{\n.reg .pred adds;\nsetp.ne.b32 adds, %130, 0;\n"                           \
                     "wgmma.mma_async.sync.aligned.m64n256" types " {" SHEAF_FIRST_64              \
                     ", " SHEAF_NEXT_64 "}, %128, %129, adds, 1, 1" wide_transposes ";\n}"         \
                     : SHEAF_SUMS_64("+f", 0), SHEAF_SUMS_64("+f", 64)                             \
                     : SHEAF_INPUTS                                                                \
                     : "memory")

// The instruction's rows are columns of C, so that a thread's neighbouring sums are neighbours in
// memory. A thread holds at index i row 8 (i / 4) + 2 (lane % 4) + i % 2, of column 16 warp +
// 8 (i / 2 % 2) + lane / 4. Unless it `adds`, the sums start anew.
template <Format format, bool a_k_major, bool b_k_major, class Sum, int count>
SHEAF_DEVICE void multiply_async(Sum (&sums)[count], uint32_t a, int a_step, uint32_t b, int b_step,
                                 bool adds) {
    const uint64_t of_a = matrix_descriptor<a_k_major>(a, a_step),
                   of_b = matrix_descriptor<b_k_major>(b, b_step);
    // NOLINTBEGIN(bugprone-branch-clone): the check does not read the text of an asm
    if constexpr (format == Format::int8) {
        static_assert(a_k_major && b_k_major && count == 128);
        asm volatile("{\n.reg .pred adds;\nsetp.ne.b32 adds, %130, 0;\n"
                     "wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 {" SHEAF_FIRST_64
                     ", " SHEAF_NEXT_64 "}, %128, %129, adds;\n}"
                     : SHEAF_SUMS_64("+r", 0), SHEAF_SUMS_64("+r", 64)
                     : "l"(of_b), "l"(of_a), "r"(int{adds})
                     : "memory");
    } else if constexpr (format == Format::tf32) {
        static_assert(a_k_major && b_k_major);
        SHEAF_WGMMA("k8.f32.tf32.tf32", "", "");
    } else if constexpr (format == Format::bfloat16) {
        SHEAF_WGMMA("k16.f32.bf16.bf16", ", %67, %68", ", %131, %132");
    } else {
        SHEAF_WGMMA("k16.f32.f16.f16", ", %67, %68", ", %131, %132");
    }
    // NOLINTEND(bugprone-branch-clone)
}

// Orders earlier accesses to the sums before the wgmma instructions that follow.
SHEAF_DEVICE void warpgroup_fence() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

SHEAF_DEVICE void warpgroup_commit() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int still_running>
SHEAF_DEVICE void warpgroup_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(still_running) : "memory");
}

// The compilers do not know that a wait guards the sums. This keeps them from moving accesses
// across it.
template <int count>
SHEAF_DEVICE void fence_registers(float (&sums)[count]) {
#pragma unroll
    for (float &sum : sums)
        asm volatile("" : "+f"(sum)::"memory");
}

template <int count>
SHEAF_DEVICE void fence_registers(int32_t (&sums)[count]) {
#pragma unroll
    for (int32_t &sum : sums)
        asm volatile("" : "+r"(sum)::"memory");
}

} // namespace sheaf::cuda::gemm::wgmma
