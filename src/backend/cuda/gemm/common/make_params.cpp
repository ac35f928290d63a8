#include "backend/cuda/gemm/common/make_params.hpp"

#include "support/checked.hpp"

#include <algorithm>

namespace sheaf::cuda::gemm {
namespace {

Divider<uint32_t> by(int64_t divisor) {
    return Divider<uint32_t>::by(static_cast<uint32_t>(std::max<int64_t>(divisor, 1)));
}

} // namespace

TileScheduler scheduler_of(const GemmLaunch &launch) {
    // Tiles that run together read least if they form a square, which is about this tall.
    constexpr int64_t band_height = 1536;
    const Product &product = launch.product;
    const GemmConfig &config = launch.config;
    const int64_t down = divide_up(product.m(), launch.tile().rows);
    const int64_t across = divide_up(product.n(), launch.tile().columns);
    const int64_t whole = tile_count(product, launch.tile()) - config.split_k_tiles;
    const int64_t splits = launch.splits();
    const int64_t band_rows =
        is_arranged(launch.tile().family) ? down : std::min(band_height / launch.tile().rows, down);
    return {product.m(),
            product.n(),
            static_cast<int32_t>(product.k()),
            static_cast<int32_t>(config.split_k_size),
            static_cast<uint32_t>(whole + config.split_k_tiles * splits),
            static_cast<uint32_t>(whole),
            static_cast<uint32_t>(splits),
            static_cast<uint32_t>(down / band_rows),
            by(config.split_k_tiles),
            by(down * across),
            by(band_rows * across),
            by(band_rows),
            by(down % band_rows)};
}

bool dense_and_aligned(const Matrix &matrix, int element, int bytes) {
    const auto steps = [&](const Extent &extent) {
        return extent.count <= 1 || extent.stride % bytes == 0;
    };
    return (matrix.rows.count <= 1 || matrix.rows.stride == element) &&
           reinterpret_cast<uintptr_t>(matrix.data) % static_cast<unsigned>(bytes) == 0 &&
           steps(matrix.columns) && steps(matrix.batch);
}

bool in_vectors(const Matrix &matrix, Precision precision) {
    return dense_and_aligned(matrix, element_bytes(precision), vector_bytes);
}

OperandView view_of(const Matrix &operand, Precision precision) {
    const int element = element_bytes(precision);
    const Matrix runs = operand.row_major() ? operand.transposed() : operand;
    return {reinterpret_cast<const char *>(operand.data),
            operand.rows.stride,
            operand.columns.stride,
            operand.batch.stride,
            in_vectors(runs, precision)                 ? CopyWidth::vector
            : dense_and_aligned(runs, element, element) ? CopyWidth::element
                                                        : CopyWidth::real,
            operand.row_major(),
            operand.conjugate};
}

} // namespace sheaf::cuda::gemm
