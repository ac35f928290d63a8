#include "backend/cuda/gemm/mixed/launch.hpp"

#include "backend/cuda/gemm/common/make_params.hpp"
#include "backend/cuda/gemm/launch.hpp"
#include "backend/cuda/gemm/mixed/operands.hpp"
#include "backend/cuda/gemm/sm80/launch.hpp"
#include "backend/cuda/gemm/sm90/wgmma/launch.hpp"
#include "backend/interface/workspace.hpp"
#include "support/checked.hpp"
#include "support/settings.hpp"

#include <bit>

namespace sheaf::cuda::gemm::mixed {

void load_kernels(const Architecture &architecture) {
    (architecture.generation == Generation::sm90 ? wgmma::load_kernels
                                                 : sm80::load_kernels)(architecture);
    for (const Pass pass : {Pass::measure, Pass::split, Pass::round})
        load_kernel(conversion_kernel(pass), architecture);
}

FallbackPredicate predicate_of(const Product &block, const RangeStatistics *statistics) {
    const auto terms = static_cast<uint32_t>(block.k() * (is_complex(block.precision) ? 2 : 1));
    const double alpha = std::abs(block.alpha.real()) + std::abs(block.alpha.imag());
    const int alpha_bits = alpha <= 1 ? 0 : std::ilogb(std::fmin(alpha, 0x1p512)) + 1;
    return {statistics, terms, static_cast<int>(std::bit_width(terms)) + alpha_bits};
}

void start_block(const GemmLaunch &launch, const MixedPlan &plan, const HardwareInfo &hardware,
                 CudaStream &stream, std::byte *workspace) {
    const Product &block = launch.product;
    std::byte *partials = workspace + plan.partials_at;
    const std::array operands = prepare_operands(block, plan, workspace, stream);
    FallbackPredicate predicate =
        plan.format == Format::split
            ? predicate_of(block, reinterpret_cast<const RangeStatistics *>(workspace))
            : FallbackPredicate{};
    if (settings().log) {
        constexpr std::array names{"float16", "bfloat16", "tf32", "split"};
        log_launch(launch, names[static_cast<size_t>(plan.format)], stream.device().number());
    }
    Params<float> params = params_of<float>(launch, partials, predicate);
    (hardware.architecture->generation == Generation::sm90
         ? wgmma::start_main_loop
         : sm80::start_main_loop)(launch, plan.format, operands, params, hardware, stream.handle());
    reduce_split_k(launch, params, hardware, stream.handle());
    if (plan.format != Format::split)
        return;
    predicate.is_fallback = true;
    gemm::start(with_edges(block, in_one_launch(block, hardware), hardware), hardware, stream,
                partials, predicate);
}

void start(const Product &product, const MixedPlan &plan, HardwareInfo hardware, CudaStream &stream,
           std::byte *workspace) {
    const auto borrowed =
        plan.bytes > 0 && workspace == nullptr ? borrow_workspace(plan.bytes, stream) : nullptr;
    if (borrowed)
        workspace = borrowed->bytes().data();
    hardware.most_partial_bytes = plan.bytes - plan.partials_at;
    product.for_each_part(
        plan.rows, plan.columns, plan.k, plan.matrices, [&](const Product &block) {
            start_block(best_of(block,
                                tiles_of(*hardware.architecture, plan.format, block.precision),
                                hardware),
                        plan, hardware, stream, workspace);
        });
}

} // namespace sheaf::cuda::gemm::mixed
