#include "gemm/operand.hpp"

#include "layout/normal.hpp"
#include "layout/overlap.hpp"
#include "support/checked.hpp"

#include <array>

namespace sheaf {

Matrix operand(const void *data, Counts counts, const sheaf_strides &strides, Precision precision,
               bool conjugate, const char *name) {
    if (counts.rows == 0 || counts.columns == 0)
        return {nullptr, {counts.rows, 0}, {counts.columns, 0}, {counts.batch, 0}};
    if (data == nullptr)
        fail(SHEAF_ERR_ARGUMENT, name, " is null");
    if (reinterpret_cast<uintptr_t>(data) % static_cast<unsigned>(real_bytes(precision)) != 0)
        fail(SHEAF_ERR_ARGUMENT, name, " is ", data, ", and must be a multiple of ",
             real_bytes(precision));
    const int element = element_bytes(precision);
    Int128 span = 1;
    const auto extent = [&](int64_t count, int64_t stride) {
        span += (count - 1) * (stride < 0 ? -Int128{stride} : stride);
        if (span > INT64_MAX / element)
            fail(SHEAF_ERR_OVERFLOW, "the span of ", name, " does not fit 64 bits");
        return Extent{count, count > 1 ? stride * element : 0};
    };
    return {static_cast<std::byte *>(const_cast<void *>(data)), extent(counts.rows, strides.row),
            extent(counts.columns, strides.column), extent(counts.batch, strides.batch), conjugate};
}

bool overlaps_itself(const Matrix &matrix, Precision precision) {
    std::array extents{matrix.rows, matrix.columns, matrix.batch};
    std::ranges::sort(extents, {}, &Extent::spacing);
    int64_t span = element_bytes(precision);
    for (const Extent &extent : extents) {
        if (extent.spacing() < span)
            return may_overlap({layout_of(matrix, precision).get(), 1, 0});
        span += (extent.count - 1) * std::abs(extent.stride);
    }
    return false;
}

NodeRef layout_of(const Matrix &matrix, Precision precision) {
    const Matrix by_columns = matrix.row_major() ? matrix.transposed() : matrix;
    NodeRef node = make_run(element_bytes(precision));
    for (const Extent &extent : {by_columns.rows, by_columns.columns, by_columns.batch})
        node = repeat(extent.count, extent.stride, node);
    return node;
}

Matrix packed_at(std::byte *data, const Matrix &matrix, Precision precision) {
    const int64_t element = element_bytes(precision);
    const int64_t rows = matrix.rows.count, columns = matrix.columns.count;
    return {data,
            {rows, matrix.row_major() ? columns * element : element},
            {columns, matrix.row_major() ? element : rows * element},
            {matrix.batch.count, rows * columns * element},
            matrix.conjugate};
}

MemoryType memory_type_of(const Matrix &matrix, Precision precision, PointerQuery &query,
                          const char *name) {
    Matrix distinct = matrix;
    int64_t low = 0, span = element_bytes(precision);
    for (Extent *extent : {&distinct.rows, &distinct.columns, &distinct.batch}) {
        low += std::min<int64_t>(0, (extent->count - 1) * extent->stride);
        span += (extent->count - 1) * std::abs(extent->stride);
        if (extent->stride == 0)
            extent->count = 1;
    }
    const auto uniform = query.if_uniform(Side::dense(matrix.data + low, span));
    if (uniform && (uniform->kind != SHEAF_MEMORY_PAGEABLE || span < wide_gap))
        return *uniform;

    const NodeRef layout = layout_of(distinct, precision);
    const std::vector<Region> regions = query.regions(
        {reinterpret_cast<uintptr_t>(matrix.data), {layout.get(), 1, 0}}, layout->size, name);
    if (regions.size() == 1 && (uniform || regions[0].memory_type.on_gpu()))
        return regions[0].memory_type;
    if (std::ranges::any_of(regions, &MemoryType::on_gpu, &Region::memory_type))
        fail(SHEAF_ERR_ARGUMENT, name, " lies in more than one kind of memory");
    for (const Region &region : regions)
        if (region.memory_type.kind == SHEAF_MEMORY_PINNED)
            return {SHEAF_MEMORY_PINNED, region.memory_type.device, Protection::against_all_gpus()};
    return {};
}

} // namespace sheaf
