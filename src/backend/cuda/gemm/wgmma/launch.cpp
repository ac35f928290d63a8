#include "backend/cuda/gemm/wgmma/launch.hpp"

#include "backend/cuda/gemm/jobs.hpp"
#include "backend/cuda/gemm/launch.hpp"
#include "backend/cuda/gemm/wgmma/factors.hpp"
#include "backend/workspace.hpp"
#include "support/checked.hpp"
#include "support/settings.hpp"

#include <bit>

namespace sheaf::cuda::gemm::wgmma {
namespace {

void start_main_loop(MainJob &job, const Launch &launch, Format format, const Chip &chip,
                     cudaStream_t stream) {
    const auto cluster = static_cast<unsigned>(launch.tile().cluster);
    const unsigned resident = std::max(static_cast<unsigned>(chip.processors) / cluster, 1U);
    cudaLaunchAttribute clustered{};
    clustered.id = cudaLaunchAttributeClusterDimension;
    clustered.val.clusterDim = {cluster, 1, 1};
    const cudaLaunchConfig_t config{std::min(job.common.schedule.units, resident) * cluster,
                                    main_threads,
                                    main_shared_bytes,
                                    stream,
                                    &clustered,
                                    1};
    std::array<void *, 1> arguments{&job};
    check(cudaLaunchKernelExC(&config, main_kernel(format, launch.cut.tile), arguments.data()),
          "cudaLaunchKernelExC");
}

// One chain of sums over a great depth would be less accurate than the split that it stands in for.
void start_fallback(const Product &block, const Chip &chip, CudaStream &stream, std::byte *partials,
                    Gate gate) {
    constexpr int64_t longest_chain = 2048;
    const Launch whole = in_one_launch(block, chip);
    const bool in_parts = !whole.has_short_sums() && block.k() > longest_chain;
    gate.open_for = Gate::may_overflow | (in_parts ? 0 : Gate::unsplit);
    gemm::start({&whole, 1}, chip, stream, partials, gate);
    if (!in_parts)
        return;
    gate.open_for = Gate::unsplit;
    const Chip unsliced{chip.processors, true, 0};
    const int64_t depth = divide_up(block.k(), divide_up(block.k(), longest_chain));
    block.for_each_part(block.m(), block.n(), divide_up(depth, box_lines) * box_lines,
                        block.batch(), [&](const Product &part) {
                            const Launch launch = in_one_launch(part, unsliced);
                            gemm::start({&launch, 1}, chip, stream, partials, gate);
                        });
}

} // namespace

void load_kernels() {
    for (const Format format : {Format::float16, Format::bfloat16, Format::tf32, Format::split})
        for (size_t tile = 0; tile < tiles_of(format, Precision::s).size(); ++tile)
            check(cudaFuncSetAttribute(main_kernel(format, tile),
                                       cudaFuncAttributeMaxDynamicSharedMemorySize,
                                       main_shared_bytes),
                  "cudaFuncSetAttribute");
    cudaFuncAttributes unused{};
    for (const Pass pass : {Pass::measure, Pass::split, Pass::copy})
        check(cudaFuncGetAttributes(&unused, conversion_kernel(pass)), "cudaFuncGetAttributes");
}

Gate gate_of(const Product &block, const Findings *findings) {
    const auto terms = static_cast<uint32_t>(block.k() * (is_complex(block.precision) ? 2 : 1));
    const double alpha = std::abs(block.alpha.real()) + std::abs(block.alpha.imag());
    const int alpha_bits = alpha <= 1 ? 0 : std::ilogb(std::fmin(alpha, 0x1p512)) + 1;
    return {findings, terms, static_cast<int>(std::bit_width(terms)) + alpha_bits, Gate::split};
}

void start_block(const Launch &launch, const Plan &plan, const Chip &chip, CudaStream &stream,
                 std::byte *workspace) {
    const Product &block = launch.product;
    const int shift = is_complex(block.precision) ? 1 : 0;
    std::byte *partials = workspace + plan.partials_at;
    const auto [a, b] = prepare_factors(block, plan, workspace, stream);
    const Gate gate = plan.format == Format::split
                          ? gate_of(block, reinterpret_cast<const Findings *>(workspace))
                          : Gate{};
    if (settings().log) {
        constexpr std::array names{"float16", "bfloat16", "tf32", "split"};
        log_launch(launch, names[static_cast<size_t>(plan.format)], stream.device());
    }
    MainJob job{a, b, job_of<float>(launch, partials, gate), shift};
    start_main_loop(job, launch, plan.format, chip, stream.handle());
    add_slices(launch, job.common, stream.handle());
    if (plan.format == Format::split)
        start_fallback(block, chip, stream, partials, gate);
}

void start(const Product &product, const Plan &plan, Chip chip, CudaStream &stream,
           std::byte *workspace) {
    const auto borrowed =
        plan.bytes > 0 && workspace == nullptr ? borrow_workspace(plan.bytes, stream) : nullptr;
    if (borrowed)
        workspace = borrowed->bytes().data();
    chip.most_partial_bytes = plan.bytes - plan.partials_at;
    product.for_each_part(
        plan.rows, plan.columns, plan.depth, plan.matrices, [&](const Product &block) {
            start_block(best_of(block, tiles_of(plan.format, block.precision), chip), plan, chip,
                        stream, workspace);
        });
}

} // namespace sheaf::cuda::gemm::wgmma
