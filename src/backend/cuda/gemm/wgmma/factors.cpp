#include "backend/cuda/gemm/wgmma/factors.hpp"

#include "backend/cuda/backend.hpp"
#include "backend/cuda/gemm/jobs.hpp"
#include "layout/normal.hpp"
#include "support/checked.hpp"

namespace sheaf::cuda::gemm::wgmma {
namespace {

// `runs` has its dense side down the columns. The engine rounds floats that it is told are TF32,
// where the tensor cores would truncate them.
CUtensorMap map_of(const Matrix &runs, Format format) {
    const auto number = [](int64_t value) { return static_cast<cuuint64_t>(value); };
    const auto stride = [&](const Extent &extent) {
        return number(extent.count > 1 && extent.stride != 0 ? extent.stride : line_bytes);
    };
    const std::array counts{number(runs.rows.count), number(runs.columns.count),
                            number(runs.batch.stride == 0 ? 1 : runs.batch.count)};
    const std::array strides{stride(runs.columns), stride(runs.batch)};
    const std::array<cuuint32_t, 3> box{static_cast<cuuint32_t>(line_bytes / number_bytes(format)),
                                        box_lines, 1},
        every{1, 1, 1};
    CUtensorMap map;
    check(driver().encode_tensor_map(&map,
                                     format == Format::tf32    ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                     : format == Format::split ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                                               : CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                     counts.size(), runs.data, counts.data(), strides.data(),
                                     box.data(), every.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                                     CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                                     CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
          "cuTensorMapEncodeTiled");
    return map;
}

// A move like any other, in the order of the copy's columns.
void repack(const Matrix &from, const Matrix &to, int element, CudaStream &stream) {
    const auto layout = [&](const Matrix &matrix) {
        const NodeRef column = repeat(matrix.rows.count, matrix.rows.stride, make_run(element));
        return repeat(to.batch.count, matrix.batch.stride,
                      repeat(matrix.columns.count, matrix.columns.stride, column));
    };
    const NodeRef source = layout(from), target = layout(to);
    mover().run({{reinterpret_cast<uintptr_t>(from.data), {source.get(), 1, 0}},
                 {reinterpret_cast<uintptr_t>(to.data), {target.get(), 1, 0}},
                 source->size},
                stream);
}

Conversion conversion_of(const Matrix &lines, const Matrix &copy, Precision precision,
                         const Maxima &maxima, uint32_t *zeros) {
    const int64_t real_depth = lines.columns.count * (is_complex(precision) ? 2 : 1);
    const int64_t down = divide_up(lines.rows.count, patch_side);
    const int64_t across = divide_up(real_depth, patch_side);
    const auto by = [](int64_t count) {
        return Divider<uint32_t>::by(static_cast<uint32_t>(count));
    };
    return {factor_of(lines, precision),
            static_cast<int32_t>(lines.rows.count),
            static_cast<int32_t>(real_depth),
            reinterpret_cast<char *>(copy.data),
            copy.rows.stride,
            copy.batch.stride,
            copy.rows.count > lines.rows.count,
            maxima,
            zeros,
            static_cast<uint32_t>(down * across * copy.batch.count),
            by(down * across),
            by(lines.row_major() ? across : down)};
}

void start_pass(Pass pass, ConversionJob job, cudaStream_t stream) {
    std::array<void *, 1> arguments{&job};
    check(cudaLaunchKernel(conversion_kernel(pass), job.factors[0].patches + job.factors[1].patches,
                           conversion_threads, arguments.data(), 0, stream),
          "cudaLaunchKernel");
}

} // namespace

std::array<MappedFactor, 2> prepare_factors(const Product &block, const Plan &plan,
                                            std::byte *workspace, CudaStream &stream) {
    const auto prepare = [&](const Matrix &lines, bool is_a, Conversion &conversion) {
        const Route &route = is_a ? plan.a : plan.b;
        const auto runs = [&](const Matrix &of) {
            return route.along_depth ? of.transposed() : of;
        };
        const bool batched = lines.batch.count > 1 && lines.batch.stride != 0;
        const Maxima maxima{reinterpret_cast<uint32_t *>(workspace + route.maxima_at),
                            batched ? padded_lines(lines) : 0};
        const Matrix mapped =
            route.copy == Route::Copy::none
                ? lines
                : copy_of(lines, is_a, route, block.input_precision, workspace + route.copy_at);
        if (route.copy == Route::Copy::repacked)
            repack(runs(lines), runs(mapped), element_bytes(block.input_precision), stream);
        else if (route.copy == Route::Copy::converted)
            conversion = conversion_of(lines, mapped, block.precision, maxima,
                                       reinterpret_cast<uint32_t *>(workspace + route.zeros_at));
        return MappedFactor{map_of(runs(mapped), plan.format), maxima, route.along_depth, batched};
    };
    ConversionJob job{{}, reinterpret_cast<Findings *>(workspace), is_complex(block.precision)};
    const std::array factors{prepare(block.a, true, job.factors[0]),
                             prepare(block.b.transposed(), false, job.factors[1])};
    if (plan.format == Format::split) {
        check(cudaMemsetAsync(workspace, 0, static_cast<size_t>(plan.a.copy_at), stream.handle()),
              "cudaMemsetAsync");
        start_pass(Pass::measure, job, stream.handle());
        start_pass(Pass::split, job, stream.handle());
    } else if (plan.a.copy == Route::Copy::converted) {
        start_pass(Pass::copy, job, stream.handle());
    }
    return factors;
}

} // namespace sheaf::cuda::gemm::wgmma
