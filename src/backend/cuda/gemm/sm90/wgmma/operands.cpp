#include "backend/cuda/gemm/sm90/wgmma/operands.hpp"

#include "backend/cuda/backend.hpp"
#include "backend/cuda/gemm/common/make_params.hpp"
#include "layout/normal.hpp"
#include "support/checked.hpp"

namespace sheaf::cuda::gemm::wgmma {
namespace {

// `runs` has dense columns. TMA rounds floats that are declared as TF32, whereas the tensor cores
// would truncate them.
CUtensorMap tensor_map_of(const Matrix &runs, Format format) {
    const auto number = [](int64_t value) { return static_cast<cuuint64_t>(value); };
    const auto stride = [&](const Extent &extent) {
        return number(extent.count > 1 && extent.stride != 0 ? extent.stride : swizzle_bytes);
    };
    const std::array counts{number(runs.rows.count), number(runs.columns.count),
                            number(runs.batch.stride == 0 ? 1 : runs.batch.count)};
    const std::array strides{stride(runs.columns), stride(runs.batch)};
    const std::array<cuuint32_t, 3> tma_box{
        static_cast<cuuint32_t>(swizzle_bytes / number_bytes(format)), tma_box_mn, 1},
        every{1, 1, 1};
    CUtensorMap map;
    check(driver().encode_tensor_map(&map,
                                     format == Format::tf32    ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                     : format == Format::split ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                                               : CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                     counts.size(), runs.data, counts.data(), strides.data(),
                                     tma_box.data(), every.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                                     CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                                     CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
          "cuTensorMapEncodeTiled");
    return map;
}

// Runs as an ordinary move, in the order of the copy's columns.
void repack(const Matrix &from, const Matrix &to, int element, CudaStream &stream) {
    const auto layout = [&](const Matrix &matrix) {
        const NodeRef column = repeat(matrix.rows.count, matrix.rows.stride, make_run(element));
        return repeat(to.batch.count, matrix.batch.stride,
                      repeat(matrix.columns.count, matrix.columns.stride, column));
    };
    const NodeRef source = layout(from), target = layout(to);
    stream.device().mover().run({{reinterpret_cast<uintptr_t>(from.data), {source.get(), 1, 0}},
                                 {reinterpret_cast<uintptr_t>(to.data), {target.get(), 1, 0}},
                                 source->size},
                                stream);
}

Conversion conversion_of(const Matrix &operand, const Matrix &copy, Precision precision,
                         const Maxima &maxima, uint32_t *zeros) {
    const int64_t real_k = operand.columns.count * (is_complex(precision) ? 2 : 1);
    const int64_t down = divide_up(operand.rows.count, patch_side);
    const int64_t across = divide_up(real_k, patch_side);
    const auto by = [](int64_t count) {
        return Divider<uint32_t>::by(static_cast<uint32_t>(count));
    };
    return {view_of(operand, precision),
            static_cast<int32_t>(operand.rows.count),
            static_cast<int32_t>(real_k),
            reinterpret_cast<char *>(copy.data),
            copy.rows.stride,
            copy.batch.stride,
            copy.rows.count > operand.rows.count,
            maxima,
            zeros,
            static_cast<uint32_t>(down * across * copy.batch.count),
            by(down * across),
            by(operand.row_major() ? across : down)};
}

void start_pass(Pass pass, ConversionParams params, cudaStream_t stream) {
    std::array<void *, 1> arguments{&params};
    check(cudaLaunchKernel(conversion_kernel(pass),
                           params.operands[0].patches + params.operands[1].patches,
                           conversion_threads, arguments.data(), 0, stream),
          "cudaLaunchKernel");
}

} // namespace

std::array<TmaOperand, 2> prepare_operands(const Product &block, const WgmmaPlan &plan,
                                           std::byte *workspace, CudaStream &stream) {
    const auto prepare = [&](const Matrix &operand, bool is_a, Conversion &conversion) {
        const OperandPlan &operand_plan = is_a ? plan.a : plan.b;
        const auto runs = [&](const Matrix &of) {
            return operand_plan.k_major ? of.transposed() : of;
        };
        const bool batched = operand.batch.count > 1 && operand.batch.stride != 0;
        const Maxima maxima{reinterpret_cast<uint32_t *>(workspace + operand_plan.maxima_at),
                            batched ? padded_mn(operand) : 0};
        const Matrix mapped = operand_plan.copy == OperandPlan::Copy::none
                                  ? operand
                                  : copy_of(operand, is_a, operand_plan, block.input_precision,
                                            workspace + operand_plan.copy_at);
        if (operand_plan.copy == OperandPlan::Copy::repacked)
            repack(runs(operand), runs(mapped), element_bytes(block.input_precision), stream);
        else if (operand_plan.copy == OperandPlan::Copy::converted)
            conversion =
                conversion_of(operand, mapped, block.precision, maxima,
                              reinterpret_cast<uint32_t *>(workspace + operand_plan.zeros_at));
        return TmaOperand{tensor_map_of(runs(mapped), plan.format), maxima, operand_plan.k_major,
                          batched};
    };
    ConversionParams params{
        {}, reinterpret_cast<RangeStatistics *>(workspace), is_complex(block.precision)};
    const std::array operands{prepare(block.a, true, params.operands[0]),
                              prepare(block.b.transposed(), false, params.operands[1])};
    if (plan.format == Format::split) {
        check(cudaMemsetAsync(workspace, 0, static_cast<size_t>(plan.a.copy_at), stream.handle()),
              "cudaMemsetAsync");
        start_pass(Pass::measure, params, stream.handle());
        start_pass(Pass::split, params, stream.handle());
    } else if (plan.a.copy == OperandPlan::Copy::converted) {
        start_pass(Pass::copy, params, stream.handle());
    }
    return operands;
}

} // namespace sheaf::cuda::gemm::wgmma
