// GEMM beside cuBLAS. Results are checked on whole numbers, which are exact in any order, and timed
// on uniform ones, which draw the power that real data does.
#include "tools/bench/gemm_products.hpp"
#include "tools/bench/mma_rate.hpp"
#include "tools/command_line.hpp"

#include <algorithm>
#include <cmath>

namespace sheaf::bench {
namespace {

// Speeds over cuBLAS's.
struct Targets {
    const Routine &routine;
    Target large, odd, others, mean, batches;

    [[nodiscard]] Target of(const GemmSizes &sizes) const {
        return sizes.m < 4096 || sizes.k < 4096 ? others : sizes.m == sizes.n ? large : odd;
    }
};

const std::array all_targets{Targets{routines::d, 0.97, 0.80, 0.80, 1.00, 0.90},
                             Targets{routines::z, 0.97, 0.80, 0.80, 1.00, 0.90},
                             Targets{routines::s, 0.90, 0.75, 0.75, 0.90, 0.90},
                             Targets{routines::c, 0.90, 0.75, 0.75, 0.90, 0.90},
                             Targets{routines::split_s, 1.80, {}, {}, 1.30, {}},
                             Targets{routines::split_c, 1.80, {}, {}, 1.30, {}},
                             Targets{routines::tf32, {}, {}, {}, {}, {}},
                             Targets{routines::fp16, 0.90, 2.00, {}, {}, {}},
                             Targets{routines::bf16, 0.90, 2.00, {}, {}, {}}};
constexpr double oblongs_target = 1.6; // for their mean, when split

// Shares of the instruction's rate from registers. Those of S and C are over cuBLAS's speed.
const std::array<std::pair<const Routine *, double>, 9> mma_targets{{{&routines::d, 0.90},
                                                                     {&routines::z, 0.90},
                                                                     {&routines::s, 0.95},
                                                                     {&routines::c, 0.95},
                                                                     {&routines::split_s, 0.65},
                                                                     {&routines::split_c, 0.65},
                                                                     {&routines::tf32, 0.80},
                                                                     {&routines::fp16, 0.80},
                                                                     {&routines::bf16, 0.80}}};

constexpr std::array<GemmSizes, 9> shapes{{{256, 256, 256},
                                           {1024, 1024, 1024},
                                           {2048, 2048, 2048},
                                           {4096, 4096, 4096},
                                           {4097, 4095, 4099},
                                           {8192, 8192, 8192},
                                           {8192, 8192, 256},
                                           {128, 128, 262144},
                                           {262144, 32, 32}}};
constexpr std::array<GemmSizes, 5> oblongs{{{2500, 2500, 1024},
                                            {3001, 5003, 1025},
                                            {2501, 2503, 9001},
                                            {12001, 2500, 2047},
                                            {5000, 7000, 3000}}};
constexpr std::array<GemmSizes, 2> batches{{{32, 32, 32, 10000}, {128, 128, 128, 1000}}};
constexpr std::array<std::string_view, 4> transpose_pairs{"NN", "NT", "TN", "TT"};

class TimedProducts : public Products {
public:
    using Products::Products;

    // One result for each pair of transposes.
    std::vector<Result> on_device(const Routine &routine, GemmSizes sizes, Target target) {
        const Operands operands(routine, sizes);
        std::vector<Result> results;
        for (const std::string_view transpose : transpose_pairs) {
            const sheaf_gemm gemm = operands.gemm(transpose);
            check_on_signs(sizes.name(routine), operands, gemm);
            operands.fill(Data::uniform, stream_);
            std::vector works{waited([&] { run(gemm, queue_); }), waited([&] { cublas_(gemm); })};
            if (routine.math == SHEAF_MATH_SPLIT)
                works.push_back(waited([&] { run(in_plain_mode(gemm), queue_); }));
            const std::vector<double> times = report_.time_under_load(works);
            results.push_back(speeds(sizes.name(routine), transpose, operands.teraflops(times[0]),
                                     {"cuBLAS", operands.teraflops(times[1])}, target));
            if (routine.math == SHEAF_MATH_SPLIT)
                results.back().peers.push_back({"plain", operands.teraflops(times[2])});
            report_.add(results.back());
        }
        return results;
    }

    // A split takes three FP16 products, and so has a third of their rate.
    void beside_registers(const Routine &routine, GemmSizes sizes, Target target) {
        const bool split = routine.math == SHEAF_MATH_SPLIT;
        const Operands operands(routine, sizes),
            in_registers(split ? routines::fp16 : routine, {1024, 1024, 32});
        in_registers.fill(Data::uniform, stream_);
        const double flops = operands.teraflops(1) * 1e6, products = split ? 3 : 1;
        double done = 0;
        const auto from_registers = waited([&] {
            done = 2 * multiply_in_registers(split ? Real::float16 : routine.real,
                                             products * flops / 2, in_registers.a.data(),
                                             in_registers.c.data(), stream_);
        });
        for (const std::string_view transpose : transpose_pairs) {
            const sheaf_gemm gemm = operands.gemm(transpose);
            check_on_signs(sizes.name(routine), operands, gemm);
            operands.fill(Data::uniform, stream_);
            const std::vector<double> times =
                report_.time_under_load({waited([&] { run(gemm, queue_); }), from_registers});
            report_.add(speeds(sizes.name(routine), transpose, operands.teraflops(times[0]),
                               {"registers", done / products / times[1] * 1e-6}, target));
        }
    }

    void from_host(const std::string &name, GemmSizes sizes, sheaf_memory kind) {
        const Operands on_gpu(routines::d, sizes), on_host(routines::d, sizes, kind);
        const Bytes expected(on_gpu.c.size(), SHEAF_MEMORY_DEVICE);
        const auto fill = [&](Data data) {
            on_gpu.fill(data, stream_);
            for (const auto operand : {&Operands::a, &Operands::b, &Operands::c})
                transfer(on_host.*operand, on_gpu.*operand);
        };
        const sheaf_gemm gemm = on_host.gemm("NN");
        sheaf_gemm capped = gemm, peers = on_gpu.gemm("NN");
        capped.workspace_bytes = 1 << 30;
        peers.c = expected.data();
        for (const sheaf_gemm &checked : {gemm, capped}) {
            fill(Data::signs);
            cublas_(peers);
            run(checked, queue_);
            transfer(on_gpu.c, on_host.c);
            expect_same(name, on_gpu.c, expected);
        }

        fill(Data::uniform);
        const auto speed = [&](const std::function<void()> &work, int calls) {
            Report brief; // a call takes up to seconds
            brief.repeats = std::min(report_.repeats, calls);
            return on_host.teraflops(brief.time(waited(work)));
        };
        Peer best{"", 0};
        Peered fastest;
        for (const bool pinning : {false, true})
            for (const int side : {4096, 8192, 16384})
                if (!pinning || kind == SHEAF_MEMORY_PAGEABLE) {
                    const Peered xt = cublas_xt(side, pinning);
                    const double tried = on_host.teraflops(time_once([&] { xt(gemm); }, 1));
                    if (tried > best.value) {
                        best = {"cuBLASXt-" + std::to_string(side) + (pinning ? "-pinning" : ""),
                                tried};
                        fastest = xt;
                    }
                }
        best.value = std::max(best.value, speed([&] { fastest(gemm); }, 3));
        const double ours = speed([&] { run(gemm, queue_); }, 5);
        report_.add(speeds(name, "NN", ours, best, 1.00));
        report_.add(speeds(name, "in 1 GiB", speed([&] { run(capped, queue_); }, 5),
                           {"uncapped", ours}, 0.70));
    }

private:
    void transfer(const Bytes &to, const Bytes &from) const {
        check_cuda(cudaMemcpyAsync(to.data(), from.data(), to.size(), cudaMemcpyDefault, stream_));
        check_cuda(cudaStreamSynchronize(stream_));
    }
};

void add_means(const std::string &name, const std::vector<std::vector<Result>> &all, Target target,
               Report &report) {
    const double weight = 1 / static_cast<double>(all.size());
    for (size_t pair = 0; pair < transpose_pairs.size(); ++pair) {
        double ours = 1, peer = 1;
        for (const std::vector<Result> &shape : all) {
            ours *= std::pow(shape[pair].ours, weight);
            peer *= std::pow(shape[pair].peers[0].value, weight);
        }
        report.add(speeds(name, transpose_pairs[pair], ours, {"cuBLAS", peer}, target));
    }
}

} // namespace

void run_mma_suite(Report &report) {
    std::optional<TimedProducts> products;
    if (!report.list_only) {
        note_gpu(report);
        sheaf_device_info gpu{};
        gpu.struct_size = sizeof gpu;
        check(sheaf_device_query(0, &gpu));
        if (gpu.architecture < 80)
            throw std::runtime_error("the mma suite cannot run: it needs sm_80 or later");
        products.emplace(report);
    }
    for (const auto &[routine, target] : mma_targets)
        for (const int64_t side : {4096, 8192}) {
            const GemmSizes sizes{side, side, side};
            if (!report.begin(sizes.name(*routine)) || !products)
                continue;
            if (routine->real == Real::float32 && routine->math == SHEAF_MATH_PLAIN)
                products->on_device(*routine, sizes, target);
            else
                products->beside_registers(*routine, sizes, target);
        }
}

void run_gemm_suite(Report &report) {
    std::optional<TimedProducts> products;
    if (!report.list_only) {
        note_gpu(report);
        products.emplace(report);
    }
    for (const Targets &targets : all_targets) {
        const Routine &routine = targets.routine;
        const auto run_group = [&](std::span<const GemmSizes> group, const char *mean,
                                   Target target) {
            std::vector<std::vector<Result>> all;
            for (const GemmSizes &sizes : group)
                if (report.begin(sizes.name(routine)) && products)
                    all.push_back(products->on_device(routine, sizes, targets.of(sizes)));
            if (all.size() == group.size())
                add_means(routine.name + std::string(mean), all, target, report);
        };
        run_group(shapes, "-geometric-mean", targets.mean);
        if (routine.math == SHEAF_MATH_SPLIT)
            run_group(oblongs, "-oblongs-mean", oblongs_target);
        for (const GemmSizes &sizes : batches)
            if (report.begin(sizes.name(routine)) && products)
                products->on_device(routine, sizes, targets.batches);
    }
    run_gemm_errors(report);
    for (const auto &[name, kind] : {std::pair("pinned-16384", SHEAF_MEMORY_PINNED),
                                     std::pair("pageable-16384", SHEAF_MEMORY_PAGEABLE)})
        if (report.begin(name) && products)
            products->from_host(name, {16384, 16384, 16384}, kind);
}

} // namespace sheaf::bench
