// The kernels, as handles for cudaLaunchKernel. Only their own files need the CUDA compiler.
#pragma once

#include "backend/cuda/move/access.cuh"
#include "backend/cuda/runtime/driver.hpp"
#include "backend/simt/choose.hpp"
#include "backend/simt/table.hpp"

#include <array>

namespace sheaf::cuda {

// Takes (simt::Job, simt::Buffers), or for Kernel::small_strided only the job's small index maps.
const void *move_kernel(int variant);

// Kernel::small_strided, which also takes a Selector. Other moves with a selector run as plans.
const void *selected_move_kernel(int width);

// Takes (const simt::PlanTile *, const simt::PlanJob *, simt::Buffers, bool whether tile i has job
// i), and adds the buffers to each tile's own. It runs every variant up to this one.
const void *plan_kernel(int highest_variant);

// Takes the first three of those, for Kernel::strided without selectors.
const void *strided_plan_kernel();

// A few small moves fit a kernel's parameters, and then need no table.
struct SmallPlan {
    struct Move {
        int variant; // of Kernel::small_strided
        uintptr_t src, dst;
        Selector selector;
        simt::WordJob<simt::SmallIndexMap> job;
    };
    static constexpr size_t most_moves = 8; // the neighbours of a square

    Move moves[most_moves];
};

// Takes SmallPlan, and what to add to each source and destination. Each move has a row of blocks.
const void *small_plan_kernel();

// The pageable scales and shifts of a launch, which travel among its parameters if they are few.
struct PageableParameter {
    static constexpr int64_t capacity = 32;

    const double *elsewhere; // null if they are in `numbers`
    double numbers[capacity];

    [[nodiscard]] SHEAF_HOST_DEVICE const double *data() const {
        return elsewhere != nullptr ? elsewhere : numbers;
    }
};

// Whether a move can loop over its tiles without a plan's kernel.
constexpr bool loops_alone(simt::Kernel kernel) {
    return kernel == simt::Kernel::extended_listed || kernel == simt::Kernel::extended_accumulate ||
           kernel == simt::Kernel::atomic;
}

// An extended variant. Takes (simt::Job, simt::Buffers, Selector), and then a simt::TileLoop if it
// loops alone, or else a PageableParameter.
const void *extended_kernel(int variant);

// Takes what plan_kernel does, then (PageableParameter, simt::DeviceTable). The table's blocks come
// first. With `only_packs` it has no table, and fewer variants.
const void *extended_plan_kernel(bool only_packs, bool pageable);

// As many as a kernel's parameters hold.
struct ManyNumbers {
    static constexpr int64_t capacity = 496;
    double numbers[capacity];
};

// Takes (double *, int64_t count, ManyNumbers), and stores them there.
const void *store_numbers_kernel();

struct Grid {
    int64_t blocks;
    size_t unused_shared_bytes = 0;
    unsigned rows = 1;
};

template <class... Arguments>
void launch(const void *kernel, Grid grid, cudaStream_t stream, const Arguments &...arguments) {
    std::array<void *, sizeof...(arguments)> pointers{
        const_cast<void *>(static_cast<const void *>(&arguments))...};
    check(cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(grid.blocks), grid.rows),
                           dim3(simt::block_threads), pointers.data(), grid.unused_shared_bytes,
                           stream),
          "cudaLaunchKernel");
}

// For a move in a launch of its own. Null if it needs a plan's.
const void *kernel_alone(const simt::Launch &move);
void launch_alone(const simt::Launch &move, IndexReport *report, const PageableParameter &pageable,
                  cudaStream_t stream);

// Reads the numbers now. With `room`, which is device memory for all of them, launches put them
// there. Unlike a copy, those neither block nor read the caller's memory again in a graph.
PageableParameter read_pageable(const simt::PageableNumbers &numbers, std::byte *room,
                                cudaStream_t stream, Displacements displacements = {});

// The bytes of that room, or 0 if they need none. The kernels of a sort take no such parameter.
size_t pageable_room(const simt::PageableNumbers &numbers, bool sorts);

// CUDA loads a kernel at its first use, which may wait for the device.
inline void preload(const void *kernel) {
    cudaFuncAttributes unused{};
    check(cudaFuncGetAttributes(&unused, kernel), "cudaFuncGetAttributes");
}

} // namespace sheaf::cuda
