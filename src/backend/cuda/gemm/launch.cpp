#include "backend/cuda/gemm/launch.hpp"

#include "backend/cuda/gemm/architectures.hpp"
#include "backend/cuda/gemm/common/make_params.hpp"
#include "backend/cuda/gemm/direct/params.hpp"
#include "backend/cuda/gemm/emulation/launch.hpp"
#include "backend/cuda/gemm/mixed/launch.hpp"
#include "support/checked.hpp"
#include "support/settings.hpp"

#include <config.h>

#include <bit>
#include <map>

namespace sheaf::cuda::gemm {
namespace {

int attribute(cudaDeviceAttr which) {
    int device = 0, value = 0;
    check(cudaGetDevice(&device), "cudaGetDevice");
    check(cudaDeviceGetAttribute(&value, which, device), "cudaDeviceGetAttribute");
    return value;
}

void load_kernels(const Architecture &architecture, Precision input) {
    const GemmKernels all = kernels_for(architecture, input);
    for (size_t family = 0; family < all.of_family.size(); ++family)
        if (!architecture.tiles(static_cast<Family>(family), input).empty())
            for (const GemmKernel &kernel : all.of_family[family])
                for (const void *variant : {kernel.plain, kernel.one_conjugated})
                    load_kernel(variant, architecture, kernel.shared_bytes);
}

// Loads every kernel that may be chosen, so that no later product waits for one.
HardwareInfo prepare(Precision precision) {
    const int capability = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                           attribute(cudaDevAttrComputeCapabilityMinor);
    const Architecture &architecture =
        settings().portable_gemm_only
            ? portable_architecture
            : architecture_for({SHEAF_CUDA_MACHINE_CODE, SHEAF_CUDA_PTX, CUDART_VERSION},
                               {capability, 0, jit_is_forced()},
                               {attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
                                attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio)},
                               settings().gemm_architecture);
    load_kernel(kernels_for(architecture, precision).reduce, architecture);
    load_kernels(architecture, precision);
    if (precision == Precision::s)
        for (const Precision input : {Precision::h, Precision::b})
            load_kernels(architecture, input);
    if (architecture.generation != Generation::portable) {
        if (real_bytes(precision) == sizeof(float))
            mixed::load_kernels(architecture);
        else
            emulation::load_kernels(architecture, precision);
    }
    return {&architecture, attribute(cudaDevAttrMultiProcessorCount), INT64_MAX,
            architecture.generation == Generation::sm90};
}

template <class Real>
void start_one(const GemmLaunch &launch, const HardwareInfo &hardware, Params<Real> params,
               cudaStream_t stream) {
    const Product &product = launch.product;
    const Tile &tile = launch.tile();
    const GemmKernels all = kernels_for(*hardware.architecture, product.input_precision);
    const GemmKernel &kernel = all.of_family[static_cast<size_t>(tile.family)][launch.config.tile];
    const bool direct = is_arranged(tile.family);
    DirectParams arranged = direct ? direct_params_of(launch) : DirectParams{};
    std::array<void *, 2> arguments{&params, &arranged};
    const uint32_t work_tiles = params.scheduler.work_tiles;
    const auto resident = static_cast<uint32_t>(hardware.sm_count * tile.blocks);
    launch_kernel(
        product.a.conjugate != product.b.conjugate ? kernel.one_conjugated : kernel.plain,
        tile.producers > 0 ? std::min(work_tiles, resident)
        : direct && launch.splits() > 0
            ? dim3(params.scheduler.split_k_tiles.divisor, params.scheduler.splits)
            : work_tiles,
        static_cast<unsigned>(direct ? launch.config.threads.in_whole_warps() : kernel.threads),
        direct ? direct_shared_bytes(launch) : static_cast<size_t>(kernel.shared_bytes),
        arguments.data(), hardware, stream);
    reduce_split_k(launch, params, hardware, stream);
}

} // namespace

GemmKernels kernels_for(const Architecture &architecture, Precision input) {
    using enum Precision;
    constexpr std::array makers{&kernels<s>, &kernels<d>, &kernels<c>,
                                &kernels<z>, &kernels<h>, &kernels<b>};
    constexpr std::array for_sm80{&sm80_kernels<s>, &sm80_kernels<d>, &sm80_kernels<c>,
                                  &sm80_kernels<z>, &sm80_kernels<h>, &sm80_kernels<b>};
    GemmKernels all = makers[static_cast<size_t>(input)]();
    if (architecture.generation == Generation::sm80)
        for (const Family family : {Family::pipelined, Family::mma})
            all.of_family[static_cast<size_t>(family)] =
                for_sm80[static_cast<size_t>(input)](family);
    return all;
}

void launch_kernel(const void *kernel, dim3 grid, dim3 block, size_t shared_bytes, void **arguments,
                   const HardwareInfo &hardware, cudaStream_t stream) {
    cudaLaunchAttribute overlapped{};
    overlapped.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlapped.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{grid,   block,       shared_bytes,
                                    stream, &overlapped, hardware.overlaps_launches ? 1U : 0U};
    check(cudaLaunchKernelExC(&config, kernel, arguments), "cudaLaunchKernelExC");
}

void load_kernel(const void *kernel, const Architecture &architecture, int shared_bytes) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
    if (const int all = static_cast<int>(attributes.sharedSizeBytes) + shared_bytes;
        all > architecture.shared_bytes)
        fail(SHEAF_ERR_INTERNAL, "a GEMM kernel needs ", all, " bytes of shared memory, and sm_",
             architecture.capability, " has ", architecture.shared_bytes);
    if (shared_bytes > 0)
        check(
            cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
            "cudaFuncSetAttribute");
}

template <class Real>
void reduce_split_k(const GemmLaunch &launch, Params<Real> &params, const HardwareInfo &hardware,
                    cudaStream_t stream) {
    if (launch.config.split_k_tiles == 0)
        return;
    constexpr uint32_t splits_a_thread = 4, most_sharers = 16;
    const uint32_t sharers =
        std::clamp(std::bit_floor(params.scheduler.splits / splits_a_thread), 1U, most_sharers);
    const dim3 block(reduce_threads / sharers, sharers);
    const dim3 grid(
        static_cast<unsigned>(divide_up(params.partials.batch_stride / vector_bytes, block.x)),
        static_cast<unsigned>(launch.config.split_k_tiles));
    Tile tile = launch.tile();
    std::array<void *, 3> arguments{&params, &tile.rows, &tile.columns};
    launch_kernel(kernels_for(*hardware.architecture, launch.product.precision).reduce, grid, block,
                  0, arguments.data(), hardware, stream);
}

template void reduce_split_k(const GemmLaunch &, Params<float> &, const HardwareInfo &,
                             cudaStream_t);

void log_launch(const GemmLaunch &launch, const std::string &kernel, int device) {
    const Product &product = launch.product;
    const Tile &tile = launch.tile();
    log_line(letter(product.input_precision), "gemm of ", product.m(), " x ", product.n(), " x ",
             product.k(), ": kernel ", kernel, ", ", tile_count(product, tile), " tiles of ",
             tile.rows, " x ", tile.columns,
             launch.splits() == 0 ? ""
                                  : concat(" (", launch.config.split_k_tiles, " with split-K ",
                                           launch.splits(), ")"),
             ", about ", static_cast<int64_t>(launch.config.microseconds), " us, on GPU ", device);
}

HardwareInfo current_hardware(Precision precision) {
    struct Known {
        std::mutex mutex;
        std::map<std::pair<uint64_t, Precision>, HardwareInfo> hardware; // by context
    };
    static auto *const known = new Known;
    const std::pair key(current_context().id(), precision);
    {
        const std::scoped_lock lock(known->mutex);
        if (const auto found = known->hardware.find(key); found != known->hardware.end())
            return found->second;
    }
    const HardwareInfo hardware = prepare(precision); // unlocked, since it may wait for the GPU
    const std::scoped_lock lock(known->mutex);
    return known->hardware[key] = hardware;
}

void start(std::span<const GemmLaunch> launches, const HardwareInfo &hardware, CudaStream &stream,
           std::byte *partials, const FallbackPredicate &predicate) {
    int64_t bytes = 0;
    for (const GemmLaunch &launch : launches)
        bytes = std::max(bytes, launch.partial_bytes());
    const auto workspace =
        bytes > 0 && partials == nullptr ? stream.borrow(static_cast<size_t>(bytes)) : nullptr;
    if (workspace)
        partials = workspace->bytes().data();
    constexpr std::array names{"portable", "direct", "batched", "pipelined", "mma"};
    for (const GemmLaunch &launch : launches) {
        if (settings().log)
            log_launch(launch,
                       concat(launch.tile().stages > 0 && launch.tile().producers == 0
                                  ? "multistage"
                                  : names[static_cast<size_t>(launch.tile().family)],
                              predicate.statistics != nullptr ? " as the mode's fallback" : ""),
                       stream.device().number());
        if (real_bytes(launch.product.precision) == sizeof(float))
            start_one(launch, hardware, params_of<float>(launch, partials, predicate),
                      stream.handle());
        else
            start_one(launch, hardware, params_of<double>(launch, partials, predicate),
                      stream.handle());
    }
}

} // namespace sheaf::cuda::gemm
