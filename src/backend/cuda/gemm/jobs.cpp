#include "backend/cuda/gemm/jobs.hpp"

#include "support/checked.hpp"

#include <algorithm>

namespace sheaf::cuda::gemm {
namespace {

Divider<uint32_t> by(int64_t divisor) {
    return Divider<uint32_t>::by(static_cast<uint32_t>(std::max<int64_t>(divisor, 1)));
}

// Whether every column is dense, and begins at a multiple of `bytes`.
bool dense_and_aligned(const Matrix &matrix, int element, int bytes) {
    const auto steps = [&](const Extent &extent) {
        return extent.count <= 1 || extent.stride % bytes == 0;
    };
    return (matrix.rows.count <= 1 || matrix.rows.stride == element) &&
           reinterpret_cast<uintptr_t>(matrix.data) % static_cast<unsigned>(bytes) == 0 &&
           steps(matrix.columns) && steps(matrix.batch);
}

} // namespace

Schedule schedule_of(const Launch &launch) {
    // The tiles that run together read least if they form a square, which is about this tall.
    constexpr int64_t band_height = 1536;
    const Product &product = launch.product;
    const Cut &cut = launch.cut;
    const int64_t down = divide_up(product.m(), launch.tile().rows);
    const int64_t across = divide_up(product.n(), launch.tile().columns);
    const int64_t whole = tile_count(product, launch.tile()) - cut.sliced_tiles;
    const int64_t slices = launch.slices();
    const int64_t band_rows = std::min(band_height / launch.tile().rows, down);
    return {product.m(),
            product.n(),
            static_cast<int32_t>(product.k()),
            static_cast<int32_t>(cut.slice_depth),
            static_cast<uint32_t>(whole + cut.sliced_tiles * slices),
            static_cast<uint32_t>(whole),
            static_cast<uint32_t>(slices),
            static_cast<uint32_t>(down / band_rows),
            by(cut.sliced_tiles),
            by(down * across),
            by(band_rows * across),
            by(band_rows),
            by(down % band_rows)};
}

bool in_vectors(const Matrix &matrix, Precision precision) {
    return dense_and_aligned(matrix, element_bytes(precision), vector_bytes);
}

Factor factor_of(const Matrix &lines, Precision precision) {
    const int element = element_bytes(precision);
    const Matrix runs = lines.row_major() ? lines.transposed() : lines;
    return {reinterpret_cast<const char *>(lines.data),
            lines.rows.stride,
            lines.columns.stride,
            lines.batch.stride,
            in_vectors(runs, precision)                 ? Grain::vector
            : dense_and_aligned(runs, element, element) ? Grain::element
                                                        : Grain::real,
            lines.row_major(),
            lines.conjugate};
}

} // namespace sheaf::cuda::gemm
