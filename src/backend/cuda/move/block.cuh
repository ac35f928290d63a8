// A thread block as the tiles see it: a range that holds the calling thread alone.
#pragma once

#include "backend/cuda/move/access.cuh"
#include "backend/simt/tile.hpp"

namespace sheaf::cuda {

class Block {
public:
    struct Cursor {
        bool done;
        __device__ uint32_t operator*() const { return threadIdx.x; }
        __device__ void operator++() { done = true; }
        __device__ bool operator!=(const Cursor &other) const { return done != other.done; }
    };

    __device__ explicit Block(void *scratch) : scratch_(scratch) {}

    [[nodiscard]] __device__ static Cursor begin() { return {false}; }
    [[nodiscard]] __device__ static Cursor end() { return {true}; }
    [[nodiscard]] __device__ simt::Scratch scratch() const { return scratch_; }
    __device__ static void sync() { __syncthreads(); }

private:
    simt::Scratch scratch_;
};

} // namespace sheaf::cuda
