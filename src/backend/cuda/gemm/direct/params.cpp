#include "backend/cuda/gemm/direct/params.hpp"

#include "support/checked.hpp"

#include <algorithm>
#include <bit>

namespace sheaf::cuda::gemm {
namespace {

// The shared memory for so many of them, at any alignment.
int64_t room_for(const Matrix &matrix, Precision precision, int64_t matrices) {
    const int64_t bytes = (matrices - 1) * matrix.batch.stride +
                          matrix.rows.count * matrix.columns.count * element_bytes(precision);
    return (divide_up(bytes, vector_bytes) + 1) * vector_bytes;
}

} // namespace

DirectParams direct_params_of(const GemmLaunch &launch) {
    const auto by = [](int count) { return Divider<uint32_t>::by(static_cast<uint32_t>(count)); };
    const Product &product = launch.product;
    const DirectThreads &threads = launch.config.threads;
    const Tile &own = launch.tiles[launch.config.tile], tile = launch.tile();
    const int rows = threads.m * own.rows, columns = threads.n * own.columns;
    const bool row_major = product.c.row_major() && launch.config.split_k_tiles == 0;
    const int sharers = std::clamp(threads.in_whole_warps() / (rows * columns * threads.matrices),
                                   1, std::min(threads.k, 32));
    DirectParams params{
        by(threads.m),
        by(threads.n),
        by(threads.k),
        static_cast<uint32_t>(threads.matrices),
        product.batch(),
        tile.rows,
        tile.columns,
        static_cast<int32_t>(launch.splits() > 0 ? launch.config.split_k_size : product.k()),
        by(static_cast<int>(divide_up(product.n(), tile.columns))),
        threads.k_first,
        row_major,
        by(row_major ? columns : rows),
        by(row_major ? rows : columns),
        static_cast<uint32_t>(std::bit_width(static_cast<unsigned>(sharers)) - 1),
        0,
        0};
    if (tile.family == Family::batched) {
        params.b_at =
            static_cast<uint32_t>(room_for(product.a, product.input_precision, threads.matrices));
        params.c_at =
            params.b_at +
            static_cast<uint32_t>(room_for(product.b, product.input_precision, threads.matrices));
    }
    return params;
}

size_t direct_shared_bytes(const GemmLaunch &launch) {
    const DirectThreads &threads = launch.config.threads;
    const Tile &own = launch.tiles[launch.config.tile];
    if (own.family == Family::batched)
        return direct_params_of(launch).c_at +
               static_cast<size_t>(
                   room_for(launch.product.c, launch.product.precision, threads.matrices));
    const int elements = threads.m * own.rows * threads.n * own.columns * threads.matrices;
    return threads.k > 1 ? static_cast<size_t>((elements | 1) * threads.k *
                                               element_bytes(launch.product.precision))
                         : 0;
}

} // namespace sheaf::cuda::gemm
