#include "backend/cuda/gemm/sm90/wgmma/launch.hpp"

#include "backend/cuda/gemm/common/make_params.hpp"
#include "backend/cuda/gemm/launch.hpp"
#include "backend/cuda/gemm/sm90/wgmma/operands.hpp"
#include "backend/interface/workspace.hpp"
#include "support/checked.hpp"
#include "support/settings.hpp"

#include <bit>

namespace sheaf::cuda::gemm::wgmma {
namespace {

void start_main_loop(MainLoopParams &params, const GemmLaunch &launch, Format format,
                     const HardwareInfo &hardware, cudaStream_t stream) {
    const auto cluster = static_cast<unsigned>(launch.tile().cluster);
    const unsigned resident = std::max(static_cast<unsigned>(hardware.sm_count) / cluster, 1U);
    cudaLaunchAttribute clustered{};
    clustered.id = cudaLaunchAttributeClusterDimension;
    clustered.val.clusterDim = {cluster, 1, 1};
    const cudaLaunchConfig_t grid{std::min(params.common.scheduler.work_tiles, resident) * cluster,
                                  main_threads,
                                  main_shared_bytes,
                                  stream,
                                  &clustered,
                                  1};
    std::array<void *, 1> arguments{&params};
    check(cudaLaunchKernelExC(&grid, main_kernel(format, launch.config.tile), arguments.data()),
          "cudaLaunchKernelExC");
}

} // namespace

void load_kernels() {
    for (const Format format : {Format::float16, Format::bfloat16, Format::tf32, Format::split})
        for (size_t tile = 0; tile < tiles_of(format, Precision::s).size(); ++tile)
            load_kernel(main_kernel(format, tile), main_shared_bytes);
    for (const Pass pass : {Pass::measure, Pass::split, Pass::copy})
        load_kernel(conversion_kernel(pass));
}

FallbackPredicate predicate_of(const Product &block, const RangeStatistics *statistics) {
    const auto terms = static_cast<uint32_t>(block.k() * (is_complex(block.precision) ? 2 : 1));
    const double alpha = std::abs(block.alpha.real()) + std::abs(block.alpha.imag());
    const int alpha_bits = alpha <= 1 ? 0 : std::ilogb(std::fmin(alpha, 0x1p512)) + 1;
    return {statistics, terms, static_cast<int>(std::bit_width(terms)) + alpha_bits};
}

void start_block(const GemmLaunch &launch, const WgmmaPlan &plan, const HardwareInfo &hardware,
                 CudaStream &stream, std::byte *workspace) {
    const Product &block = launch.product;
    const int shift = is_complex(block.precision) ? 1 : 0;
    std::byte *partials = workspace + plan.partials_at;
    const auto [a, b] = prepare_operands(block, plan, workspace, stream);
    FallbackPredicate predicate =
        plan.format == Format::split
            ? predicate_of(block, reinterpret_cast<const RangeStatistics *>(workspace))
            : FallbackPredicate{};
    if (settings().log) {
        constexpr std::array names{"float16", "bfloat16", "tf32", "split"};
        log_launch(launch, names[static_cast<size_t>(plan.format)], stream.device().number());
    }
    MainLoopParams params{a, b, params_of<float>(launch, partials, predicate), shift};
    start_main_loop(params, launch, plan.format, hardware, stream.handle());
    reduce_split_k(launch, params.common, hardware, stream.handle());
    if (plan.format != Format::split)
        return;
    predicate.is_fallback = true;
    gemm::start(with_edges(block, in_one_launch(block, hardware), hardware), hardware, stream,
                partials, predicate);
}

void start(const Product &product, const WgmmaPlan &plan, HardwareInfo hardware, CudaStream &stream,
           std::byte *workspace) {
    const auto borrowed =
        plan.bytes > 0 && workspace == nullptr ? borrow_workspace(plan.bytes, stream) : nullptr;
    if (borrowed)
        workspace = borrowed->bytes().data();
    hardware.most_partial_bytes = plan.bytes - plan.partials_at;
    product.for_each_part(
        plan.rows, plan.columns, plan.k, plan.matrices, [&](const Product &block) {
            start_block(best_of(block, tiles_of(plan.format, block.precision), hardware), plan,
                        hardware, stream, workspace);
        });
}

} // namespace sheaf::cuda::gemm::wgmma
