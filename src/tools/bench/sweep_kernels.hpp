// The naive kernel that the sweep of layouts compares with, and the sweeps' other work on the GPU.
#pragma once

#include "tools/bench/hand_kernels.hpp"

namespace sheaf::bench {

// Where the packed bytes of a RandomSide lie. Its tables are on the GPU.
struct Placement {
    struct Level {
        uint32_t count, stride;
        const int32_t *offsets;
    };

    uint32_t first;
    int rank;
    Level levels[5];
    const int32_t *starts;
};

// A thread for each word, with divisions at run time. A sum uses atomicAdd on words of its kind.
void move_naively(const Placement &from, const Placement &to, const std::byte *src, std::byte *dst,
                  int64_t bytes, int width, sheaf_type summed, cudaStream_t stream);

// The 32-byte sectors that a side touches, and those that it fills only in part.
struct Sectors {
    uint32_t touched, partial;
};
Sectors count_sectors(const Placement &side, int64_t bytes, int64_t span, int width,
                      cudaStream_t stream);

// Small whole numbers of that kind, whose sums are exact.
void fill_whole_numbers(void *memory, int64_t bytes, sheaf_type kind, uint64_t seed,
                        cudaStream_t stream);

// Of floats or doubles. Zeros of either sign are equal.
bool same_numbers(const void *a, const void *b, int64_t bytes, bool doubles, cudaStream_t stream);

// Reads these zeros, which pushes all else out of the cache.
void read_zeros(Buffer<uint64_t> &zeros, cudaStream_t stream);

} // namespace sheaf::bench
