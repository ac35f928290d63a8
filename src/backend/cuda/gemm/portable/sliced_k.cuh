// Sliced-K, for FP32 with short chains of sums: the warps of a block share the k of one small tile,
// and their totals are added pairwise.
#pragma once

#include "backend/cuda/gemm/portable/kernel.cuh"

namespace sheaf::cuda::gemm {

constexpr int sliced_k_warps = 16;

// A warp's shared memory: its totals, as a dense tile, and then its stage.
template <class Shape>
struct WarpStorage {
    static constexpr int column_bytes = Shape::rows * Shape::element;
    static constexpr int a_at = Shape::columns * column_bytes;
    static constexpr int b_at = a_at + Panel<Shape, Shape::rows>::bytes;
    static constexpr int bytes = b_at + Panel<Shape, Shape::columns>::bytes;
};

template <class Shape>
SHEAF_DEVICE void add_to_totals(const FmaMath<Shape> &math, unsigned char *storage, bool first) {
    using Math = FmaMath<Shape>;
    unsigned char *mine = storage + math.first_row() * Shape::element +
                          math.first_column() * WarpStorage<Shape>::column_bytes;
    unrolled<0, Math::vectors * Math::columns>([&]<int index>() SHEAF_INLINED {
        constexpr int i = index % Math::vectors, j = index / Math::vectors;
        auto *place =
            reinterpret_cast<float *>(mine + Math::row_offset(i) * Shape::element +
                                      Math::column_offset(j) * WarpStorage<Shape>::column_bytes);
        Vec<float> total{};
        if (!first)
            load_shared(total, static_cast<uint32_t>(__cvta_generic_to_shared(place)));
        add_to(total, math.sum(i, j));
        store_shared(place, total);
    });
}

template <class Shape>
SHEAF_DEVICE void multiply_warp_slice(const Params<float> &params, WorkTile work,
                                      unsigned char *storage, int warp, int lane) {
    constexpr int round_k = sliced_k_warps * Shape::k, rounds_in_a_sum = 8;
    // A k shorter than one round is also shared evenly.
    const int share = min((work.k + sliced_k_warps - 1) / sliced_k_warps, Shape::k);
    work.first_k = warp * share;
    int left = work.k - work.first_k;
    left = share < Shape::k ? min(left, share) : left;

    TileLoader<Shape, float, Shape::rows> a(params.a, work, work.row, params.scheduler.m, lane);
    TileLoader<Shape, float, Shape::columns> b(params.b, work, work.column, params.scheduler.n,
                                               lane);
    const auto fetch = [&](int k) SHEAF_INLINED {
        a.fetch(params.a, k);
        b.fetch(params.b, k);
        a.skip(params.a, round_k - Shape::k);
        b.skip(params.b, round_k - Shape::k);
    };
    FmaMath<Shape> math({}, {}, lane); // the loaders conjugate
    const auto cursor = math.start(shared_address(storage + WarpStorage<Shape>::a_at));
    fetch(left);
#pragma unroll 1
    for (bool first = true; first || left > 0; first = false) {
        math.clear();
#pragma unroll 1
        for (int round = 0; round < rounds_in_a_sum && left > 0; ++round) {
            a.store(params.a, storage + WarpStorage<Shape>::a_at);
            b.store(params.b, storage + WarpStorage<Shape>::b_at);
            __syncwarp(); // the stage is complete
            left -= round_k;
            if (left > 0)
                fetch(left);
            unrolled<0, Shape::k>([&]<int k_index>() SHEAF_INLINED {
                typename FmaMath<Shape>::Fragment fragment;
                math.load(fragment, cursor, k_index);
                math.multiply(fragment);
            });
            __syncwarp(); // no one reads the stage any more
        }
        add_to_totals(math, storage, first);
    }
}

// Adds the vectors at one position in the totals of `warps` warps.
template <int warps, int storage_bytes>
SHEAF_DEVICE Vec<float> sum_in_pairs(uint32_t first) {
    Vec<float> sum;
    if constexpr (warps == 1) {
        load_shared(sum, first);
    } else {
        sum = sum_in_pairs<warps / 2, storage_bytes>(first);
        add_to(sum, sum_in_pairs<warps / 2, storage_bytes>(first + warps / 2 * storage_bytes));
    }
    return sum;
}

template <class Shape>
__global__ void __launch_bounds__((sliced_k_warps * warp_threads), 1)
    sliced_k(const __grid_constant__ Params<float> params) {
    alignas(vector_bytes) extern __shared__ unsigned char storages[];
    if (params.predicate.skips())
        return;
    const auto thread = static_cast<int>(threadIdx.x);
    const int warp = thread / warp_threads;
    const uint32_t first_storage = shared_address(storages);
    const int first = thread * (vector_bytes / Shape::element);
    const int row = first % Shape::rows, column = first / Shape::rows;
#pragma unroll 1
    for (uint32_t index = blockIdx.x; index < params.scheduler.work_tiles; index += gridDim.x) {
        const WorkTile work = params.scheduler.work_tile(index, Shape::rows, Shape::columns);
        multiply_warp_slice<Shape>(params, work, storages + warp * WarpStorage<Shape>::bytes, warp,
                                   thread % warp_threads);
        __syncthreads(); // every warp has stored its totals
        if (column < Shape::columns && work.row + row < params.scheduler.m &&
            work.column + column < params.scheduler.n)
            update_vector<Shape::parts>(params, work, row, column,
                                        sum_in_pairs<sliced_k_warps, WarpStorage<Shape>::bytes>(
                                            first_storage + thread * vector_bytes));
        __syncthreads(); // no one reads them any more
    }
}

} // namespace sheaf::cuda::gemm
