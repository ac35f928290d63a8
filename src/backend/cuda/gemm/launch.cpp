#include "backend/cuda/gemm/launch.hpp"

#include "backend/cuda/gemm/jobs.hpp"
#include "backend/cuda/gemm/kernels.hpp"
#include "backend/cuda/gemm/wgmma/launch.hpp"
#include "support/checked.hpp"
#include "support/settings.hpp"

#include <bit>
#include <map>

namespace sheaf::cuda::gemm {
namespace {

Kernels kernels_for(Precision precision) {
    constexpr std::array makers{&kernels<Precision::s>, &kernels<Precision::d>,
                                &kernels<Precision::c>, &kernels<Precision::z>};
    return makers[static_cast<size_t>(precision)]();
}

void allow_shared_memory(const void *variant, const Kernel &of) {
    check(
        cudaFuncSetAttribute(variant, cudaFuncAttributeMaxDynamicSharedMemorySize, of.shared_bytes),
        "cudaFuncSetAttribute");
}

// Loads every kernel that may be chosen, so that no later product waits for one.
Chip prepare(Precision precision) {
    int device = 0;
    Chip chip{0, !settings().portable_gemm_only};
    check(cudaGetDevice(&device), "cudaGetDevice");
    check(cudaDeviceGetAttribute(&chip.processors, cudaDevAttrMultiProcessorCount, device),
          "cudaDeviceGetAttribute");
    const auto most_threads = [](const void *kernel) {
        cudaFuncAttributes attributes{};
        check(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
        return attributes.maxThreadsPerBlock;
    };
    const Kernels all = kernels_for(precision);
    most_threads(all.reduce);
    for (const Kernel &kernel : all.of_tiles)
        for (const void *variant : {kernel.plain, kernel.opposed}) {
            chip.pipelined &= most_threads(variant) >= kernel.threads;
            if (chip.pipelined)
                allow_shared_memory(variant, kernel);
        }
    if (precision == Precision::s)
        for (const Precision factors : {Precision::h, Precision::b})
            most_threads(widening_kernel(factors));
    if (chip.pipelined && real_bytes(precision) == sizeof(float)) {
        for (const Kernel &kernel : all.fanned)
            allow_shared_memory(kernel.plain, kernel);
        wgmma::load_kernels();
    }
    return chip;
}

template <class Real>
void start_one(const Launch &launch, const Chip &chip, Job<Real> job, cudaStream_t stream) {
    const Product &product = launch.product;
    const Tile &tile = launch.tile();
    const Kernels all = kernels_for(product.precision);
    const Kernel &kernel = (launch.fanned() ? all.fanned : all.of_tiles)[launch.cut.tile];
    std::array<void *, 1> arguments{&job};
    const uint32_t units = job.schedule.units;
    const auto resident = static_cast<uint32_t>(chip.processors * tile.blocks);
    check(cudaLaunchKernel(product.input_precision != product.precision
                               ? widening_kernel(product.input_precision)
                           : product.a.conjugate != product.b.conjugate ? kernel.opposed
                                                                        : kernel.plain,
                           tile.portable() && !launch.fanned() ? units : std::min(units, resident),
                           static_cast<unsigned>(kernel.threads), arguments.data(),
                           static_cast<size_t>(kernel.shared_bytes), stream),
          "cudaLaunchKernel");
    add_slices(launch, job, stream);
}

} // namespace

template <class Real>
void add_slices(const Launch &launch, Job<Real> &job, cudaStream_t stream) {
    if (launch.cut.sliced_tiles == 0)
        return;
    constexpr uint32_t slices_a_thread = 4, most_sharers = 16;
    const uint32_t sharers =
        std::clamp(std::bit_floor(job.schedule.slices / slices_a_thread), 1U, most_sharers);
    const dim3 block(reduce_threads / sharers, sharers);
    const dim3 grid(
        static_cast<unsigned>(divide_up(job.partials.batch_stride / vector_bytes, block.x)),
        static_cast<unsigned>(launch.cut.sliced_tiles));
    Tile tile = launch.tile();
    std::array<void *, 3> arguments{&job, &tile.rows, &tile.columns};
    check(cudaLaunchKernel(kernels_for(launch.product.precision).reduce, grid, block,
                           arguments.data(), 0, stream),
          "cudaLaunchKernel");
}

template void add_slices(const Launch &, Job<float> &, cudaStream_t);

void log_launch(const Launch &launch, const std::string &kernel, int device) {
    const Product &product = launch.product;
    const Tile &tile = launch.tile();
    log_line(letter(product.input_precision), "gemm of ", product.m(), " x ", product.n(), " x ",
             product.k(), ": kernel ", kernel, ", ", tile_count(product, tile), " tiles of ",
             tile.rows, " x ", tile.columns,
             launch.slices() == 0
                 ? ""
                 : concat(" (", launch.cut.sliced_tiles, " in ", launch.slices(), " slices)"),
             ", about ", static_cast<int64_t>(launch.cut.microseconds), " us, on GPU ", device);
}

Chip current_chip(Precision precision) {
    struct Known {
        std::mutex mutex;
        std::map<std::pair<uint64_t, Precision>, Chip> chips; // by context
    };
    static auto *const known = new Known;
    const std::pair key(current_context().id(), precision);
    {
        const std::scoped_lock lock(known->mutex);
        if (const auto found = known->chips.find(key); found != known->chips.end())
            return found->second;
    }
    const Chip chip = prepare(precision); // may wait for the device, so it holds no lock
    const std::scoped_lock lock(known->mutex);
    return known->chips[key] = chip;
}

void start(std::span<const Launch> launches, const Chip &chip, CudaStream &stream,
           std::byte *partials, const Gate &gate) {
    int64_t bytes = 0;
    for (const Launch &launch : launches)
        bytes = std::max(bytes, launch.partial_bytes());
    const auto workspace =
        bytes > 0 && partials == nullptr ? stream.borrow(static_cast<size_t>(bytes)) : nullptr;
    if (workspace)
        partials = workspace->bytes().data();
    for (const Launch &launch : launches) {
        if (settings().log)
            log_launch(launch,
                       concat(launch.fanned()            ? "fanned"
                              : launch.tile().portable() ? "portable"
                                                         : "pipelined",
                              gate.findings != nullptr ? " if the split does not hold" : ""),
                       stream.device());
        if (real_bytes(launch.product.precision) == sizeof(float))
            start_one(launch, chip, job_of<float>(launch, partials, gate), stream.handle());
        else
            start_one(launch, chip, job_of<double>(launch, partials, gate), stream.handle());
    }
}

} // namespace sheaf::cuda::gemm
