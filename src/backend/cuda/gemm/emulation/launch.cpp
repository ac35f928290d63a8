#include "backend/cuda/gemm/emulation/launch.hpp"

#include "backend/cuda/gemm/common/make_params.hpp"
#include "backend/cuda/gemm/emulation/params.hpp"
#include "backend/cuda/gemm/emulation/tiles.hpp"
#include "backend/cuda/gemm/launch.hpp"
#include "backend/cuda/gemm/sm90/wgmma/launch.hpp"
#include "backend/interface/workspace.hpp"
#include "support/checked.hpp"
#include "support/settings.hpp"

namespace sheaf::cuda::gemm::emulation {
namespace {

// In a long launch the persistent clusters drift apart, until they no longer share their reads in
// L2. So each multiplies about this much of k, in whole waves, and then all start anew.
constexpr int64_t k_of_a_launch = 1 << 18;

GemmKernel int8_kernel(const Architecture &architecture) {
    return architecture.generation == Generation::sm90 ? sm90_int8_kernel() : sm80_int8_kernel();
}

unsigned blocks_for(int64_t count, int64_t each) {
    return static_cast<unsigned>(divide_up(count, each));
}

// One matrix of the batch.
class Launcher {
public:
    Launcher(const Product &product, const EmulationPlan &plan, const HardwareInfo &hardware,
             cudaStream_t stream, std::byte *workspace)
        : product_(product), plan_(plan), hardware_(hardware), stream_(stream),
          workspace_(workspace), complex_(is_complex(product.precision)),
          moduli_(moduli_for(complex_)) {}

    void guard() {
        const GuardKernels kernels = guard_kernels(complex_);
        check(cudaMemsetAsync(workspace_, 0, static_cast<size_t>(plan_.lines_at), stream_),
              "cudaMemsetAsync");
        for (const bool is_b : {false, true}) {
            const PassParams whole =
                pass_over(is_b, {0, is_b ? product_.n() : product_.m()}, {0, product_.k()});
            const unsigned blocks = blocks_for(whole.mn_count, patch_lines);
            launch(kernels.measure, {blocks, static_cast<unsigned>(whole.piece_count)},
                   pass_threads, whole);
            launch(kernels.finish_lines, blocks, pass_threads, whole);
        }
        sweep(true);
        launch(kernels.choose, 1, 32,
               ChoiceParams{at<Header>(0), at<uint32_t>(plan_.least_sums_at),
                            divide_up(product_.k(), plan_.of_guard.k), product_.k(),
                            plan_.most_moduli});
    }

    void sweep(bool of_guard) {
        const Block &largest = of_guard ? plan_.of_guard : plan_.of_residues;
        const int planes = of_guard ? 1 : plan_.most_moduli * moduli_.parts;
        const int64_t b_at = plan_.planes_at + planes * largest.rows * largest.k,
                      c_at = b_at + planes * largest.columns * largest.k;
        const bool one_k = largest.k >= product_.k(), one_a = one_k && largest.rows >= product_.m();
        const void *pass =
            of_guard ? guard_kernels(complex_).count_steps : residue_kernels(complex_).reduce;
        for_each_range(product_.n(), largest.columns, [&](Range columns) {
            for_each_range(product_.m(), largest.rows, [&](Range rows) {
                ResultPlanes sums{};
                for_each_range(product_.k(), largest.k, [&](Range k_range) {
                    const Block block = padded(rows.count, columns.count, k_range.count);
                    const OperandPlanes a = planes_at(plan_.planes_at, block.rows, block.k),
                                        b = planes_at(b_at, block.columns, block.k);
                    if (!one_a || columns.first == 0)
                        fill(pass, pass_over(false, rows, k_range), a);
                    if (!one_k || rows.first == 0)
                        fill(pass, pass_over(true, columns, k_range), b);
                    sums = {at<char>(c_at), block.rows * block.columns, block.rows};
                    uint32_t *least_sum =
                        of_guard ? at<uint32_t>(plan_.least_sums_at) + k_range.first / largest.k
                                 : nullptr;
                    multiply(launch_of(block, planes, hardware_), a, b,
                             {&at<Header>(0)->found, least_sum, sums, k_range.first > 0});
                });
                if (!of_guard)
                    reconstruct(rows, columns, sums);
            });
        });
    }

private:
    template <class T>
    [[nodiscard]] T *at(int64_t offset) const {
        return reinterpret_cast<T *>(workspace_ + offset);
    }

    [[nodiscard]] Line *lines_of(bool is_b) const {
        return at<Line>(plan_.lines_at) + (is_b ? product_.m() : 0);
    }

    template <class Own>
    void launch(const void *kernel, dim3 grid, unsigned threads, Own params) {
        std::array<void *, 2> arguments{&params, &moduli_};
        launch_kernel(kernel, grid, threads, 0, arguments.data(), hardware_, stream_);
    }

    [[nodiscard]] PassParams pass_over(bool is_b, Range lines, Range k_range) const {
        const Matrix operand =
            (is_b ? product_.b.transposed() : product_.a).part(lines, k_range, {0, 1});
        return {view_of(operand, product_.precision),
                lines.count,
                k_range.count,
                is_b,
                lines_of(is_b) + lines.first,
                at<Sums>(plan_.planes_at),
                pieces_of(lines.count, k_range.count),
                {},
                at<Header>(0)};
    }

    [[nodiscard]] OperandPlanes planes_at(int64_t offset, int64_t lines, int64_t k) const {
        return {at<char>(offset), lines * k, static_cast<int32_t>(lines),
                int8_tiles(hardware_.architecture->generation)[0].k * word_bytes};
    }

    void fill(const void *pass, PassParams params, const OperandPlanes &to) {
        params.to = to;
        launch(pass, {blocks_for(to.lines, patch_lines), blocks_for(params.k, patch_k)},
               pass_threads, params);
    }

    void multiply(const GemmLaunch &of_planes, const OperandPlanes &a, const OperandPlanes &b,
                  Int8Params sums) {
        const GemmKernel kernel = int8_kernel(*hardware_.architecture);
        const int64_t stage_k = of_planes.tile().k;
        Params<float> common = params_of<float>(of_planes, nullptr, {});
        std::array<void *, 3> arguments{&common, &sums, &moduli_};
        if (hardware_.architecture->generation == Generation::sm90) {
            // TMA sees the stages of all planes as one batch.
            const auto for_tma = [&](const OperandPlanes &of) {
                const int64_t stages = of_planes.product.batch() * of_planes.product.k() / stage_k;
                return wgmma::for_tma({{reinterpret_cast<std::byte *>(of.data),
                                        {of.lines, of.stage_bytes},
                                        {stage_k, word_bytes},
                                        {stages, int64_t{of.lines} * of.stage_bytes}},
                                       {},
                                       true},
                                      mixed::Format::int8);
            };
            wgmma::MainLoopParams params{for_tma(a), for_tma(b), common, 0};
            arguments[0] = &params;
            const int64_t clusters = std::max(hardware_.sm_count / of_planes.tile().cluster, 1);
            const int64_t waves = divide_up(k_of_a_launch, of_planes.product.k() * word_bytes);
            return for_each_range(common.scheduler.work_tiles, waves * clusters, [&](Range tiles) {
                sums.first_tile = static_cast<uint32_t>(tiles.first);
                params.common.scheduler.work_tiles =
                    static_cast<uint32_t>(tiles.first + tiles.count);
                wgmma::launch_clusters(kernel.plain, of_planes, arguments.data(), hardware_,
                                       stream_);
            });
        }
        for (const auto &[view, of] : {std::pair(&common.a, &a), std::pair(&common.b, &b)})
            *view = {of->data,
                     of->stage_bytes,
                     int64_t{of->lines} * word_bytes,
                     of->plane_bytes,
                     CopyWidth::vector,
                     true,
                     false};
        launch_kernel(
            kernel.plain, common.scheduler.work_tiles, static_cast<unsigned>(kernel.threads),
            static_cast<size_t>(kernel.shared_bytes), arguments.data(), hardware_, stream_);
    }

    void reconstruct(Range rows, Range columns, const ResultPlanes &from) {
        constexpr int64_t blocks_an_sm = 16;
        const Product block = product_.part(rows, columns, {0, product_.k()}, {0, 1});
        const GemmLaunch any{
            block, {}, hardware_.architecture->tiles(Family::portable, block.precision)};
        const unsigned down = blocks_for(rows.count, pass_threads * result_rows);
        launch(residue_kernels(complex_).reconstruct,
               {down, std::min(blocks_for(blocks_an_sm * hardware_.sm_count, down),
                               static_cast<unsigned>(columns.count))},
               pass_threads,
               ResultParams{params_of<double>(any, nullptr, {}), from, lines_of(false) + rows.first,
                            lines_of(true) + columns.first, at<Header>(0)});
    }

    const Product &product_;
    const EmulationPlan &plan_;
    const HardwareInfo &hardware_;
    cudaStream_t stream_;
    std::byte *workspace_;
    bool complex_;
    Moduli moduli_;
};

} // namespace

void load_kernels(const Architecture &architecture, Precision precision) {
    const GuardKernels guard = guard_kernels(is_complex(precision));
    const ResidueKernels residues = residue_kernels(is_complex(precision));
    for (const void *kernel : {guard.measure, guard.finish_lines, guard.count_steps, guard.choose,
                               residues.reduce, residues.reconstruct})
        load_kernel(kernel, architecture);
    const GemmKernel main = int8_kernel(architecture);
    load_kernel(main.plain, architecture, main.shared_bytes);
}

void start(const Product &product, const EmulationPlan &plan, HardwareInfo hardware,
           CudaStream &stream, std::byte *workspace) {
    const auto borrowed = workspace == nullptr ? borrow_workspace(plan.bytes, stream) : nullptr;
    if (borrowed) {
        workspace = borrowed->bytes().data();
        // Mapping it anew would take longer than the emulation saves.
        current_context().services().workspaces->keep(
            static_cast<uint64_t>(plan.bytes + kept_workspace_bytes));
    }
    if (settings().log)
        log_line(letter(product.precision), "gemm of ", product.m(), " x ", product.n(), " x ",
                 product.k(), ": kernel emulated, up to ", plan.most_moduli, " moduli, blocks of ",
                 plan.of_residues.rows, " x ", plan.of_residues.columns, " x ", plan.of_residues.k,
                 ", about ", static_cast<int64_t>(plan.microseconds) * product.batch(),
                 " us, on GPU ", stream.device().number());
    hardware.overlaps_launches = false; // the passes do not wait for the kernel before them
    hardware.most_partial_bytes = plan.bytes - plan.planes_at;
    product.for_each_part(product.m(), product.n(), product.k(), 1, [&](const Product &one) {
        Launcher launcher(one, plan, hardware, stream.handle(), workspace);
        launcher.guard();
        launcher.sweep(false);
        gemm::start(with_edges(one, in_one_launch(one, hardware), hardware), hardware, stream,
                    workspace + plan.planes_at,
                    {.statistics = &reinterpret_cast<Header *>(workspace)->found.range,
                     .is_fallback = true});
    });
}

} // namespace sheaf::cuda::gemm::emulation
