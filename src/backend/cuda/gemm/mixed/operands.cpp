#include "backend/cuda/gemm/mixed/operands.hpp"

#include "backend/cuda/backend.hpp"
#include "backend/cuda/gemm/common/make_params.hpp"
#include "layout/normal.hpp"
#include "support/checked.hpp"

namespace sheaf::cuda::gemm::mixed {
namespace {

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

std::array<Operand, 2> prepare_operands(const Product &block, const MixedPlan &plan,
                                        std::byte *workspace, CudaStream &stream) {
    const auto prepare = [&](const Matrix &operand, bool is_a, Conversion &conversion) {
        const OperandPlan &operand_plan = is_a ? plan.a : plan.b;
        const auto runs = [&](const Matrix &of) {
            return operand_plan.k_major ? of.transposed() : of;
        };
        const bool batched = operand.batch.count > 1 && operand.batch.stride != 0;
        const Maxima maxima{reinterpret_cast<uint32_t *>(workspace + operand_plan.maxima_at),
                            batched ? padded_mn(operand) : 0};
        Matrix mapped = operand_plan.copy == OperandPlan::Copy::none
                            ? operand
                            : copy_of(operand, is_a, operand_plan, block.input_precision,
                                      workspace + operand_plan.copy_at);
        if (operand_plan.copy == OperandPlan::Copy::repacked)
            repack(runs(operand), runs(mapped), element_bytes(block.input_precision), stream);
        else if (operand_plan.copy == OperandPlan::Copy::converted)
            conversion =
                conversion_of(operand, mapped, block.precision, maxima,
                              reinterpret_cast<uint32_t *>(workspace + operand_plan.zeros_at));
        mapped.batch.stride = batched ? mapped.batch.stride : 0;
        return Operand{mapped, maxima, operand_plan.k_major};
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
        start_pass(Pass::round, params, stream.handle());
    }
    return operands;
}

} // namespace sheaf::cuda::gemm::mixed
