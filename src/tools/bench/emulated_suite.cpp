// The emulated mode beside cuBLAS's native FP64: its speed, what a refusal costs, and its error.
#include "tools/bench/gemm_products.hpp"

namespace sheaf::bench {
namespace {

constexpr int64_t gibibyte = int64_t{1} << 30;

// Speeds over cuBLAS's, in 16 GiB and in 2. Without them it must keep up with the plain mode.
struct EmulatedTargets {
    const Routine &routine;
    int64_t side;
    Target ample, usual;
};

const std::array emulated_targets{EmulatedTargets{routines::emulated_d, 4096, {}, {}},
                                  EmulatedTargets{routines::emulated_d, 8192, 1.25, 1.20},
                                  EmulatedTargets{routines::emulated_d, 16384, 1.40, 1.20},
                                  EmulatedTargets{routines::emulated_z, 4096, 1.35, 1.30},
                                  EmulatedTargets{routines::emulated_z, 8192, 1.75, 1.55},
                                  EmulatedTargets{routines::emulated_z, 16384, 1.95, 1.55}};
constexpr double as_fast = 0.98; // for the noise between two runs of the same kernel

sheaf_gemm within(int64_t bytes, sheaf_gemm gemm) {
    gemm.workspace_bytes = bytes;
    return gemm;
}

class EmulatedProducts : public Products {
public:
    using Products::Products;

    void add_speeds(const EmulatedTargets &targets, GemmSizes sizes, const std::string &transpose) {
        const std::string name = sizes.name(targets.routine) + '-' + transpose;
        const Operands operands(targets.routine, sizes);
        const sheaf_gemm ample = within(16 * gibibyte, operands.gemm(transpose)),
                         usual = within(2 * gibibyte, ample);
        for (const sheaf_gemm &gemm : {ample, usual})
            check_on_signs(name, operands, gemm);
        operands.fill(Data::uniform, stream_);
        std::vector works = ours({ample, usual, in_plain_mode(ample)});
        if (targets.ample)
            works.back() = waited([&] { cublas_(ample); });
        const std::vector<double> times = report_.time_under_load(works);
        const Peer peer{targets.ample ? "cuBLAS" : "plain", operands.teraflops(times[2])};
        report_.add(speeds(name, "16 GiB", operands.teraflops(times[0]), peer,
                           targets.ample.value_or(as_fast)));
        report_.add(speeds(name, "2 GiB", operands.teraflops(times[1]), peer,
                           targets.usual.value_or(as_fast)));
    }

    // The guard does all of its work on this data before it refuses.
    void add_refusal(const std::string &name, const Routine &routine, GemmSizes sizes) {
        const Operands operands(routine, sizes);
        operands.fill(Data::opposed, stream_);
        const sheaf_gemm gemm = operands.gemm("NN");
        const std::vector<double> times =
            report_.time_under_load(ours({gemm, in_plain_mode(gemm)}));
        report_.add(speeds(name, "NN", operands.teraflops(times[0]),
                           {"plain", operands.teraflops(times[1])}, 1 / 1.1));
    }

    void add_from_host(const std::string &name, const Routine &routine, GemmSizes sizes) {
        const Operands operands(routine, sizes, SHEAF_MEMORY_PINNED);
        operands.fill(Data::uniform, stream_);
        for (const int64_t size : {16, 2}) {
            const sheaf_gemm gemm = within(size * gibibyte, operands.gemm("NN"));
            const std::vector<double> times =
                report_.time_under_load(ours({gemm, in_plain_mode(gemm)}));
            report_.add(speeds(name, std::to_string(size) + " GiB", operands.teraflops(times[0]),
                               {"plain", operands.teraflops(times[1])}, {}));
        }
    }

    void add_errors(const std::string &name, const Routine &routine, GemmSizes sizes) {
        const Operands operands(routine, sizes);
        const sheaf_gemm gemm = operands.gemm("NN");
        for (const auto &[kind, data] : kinds_of_data) {
            operands.fill(data, stream_);
            const auto error_of = [&](const std::function<void()> &work) {
                work();
                return 0x1p53 * largest_error_of_doubles(gemm, stream_);
            };
            const double error = error_of([&] { run(gemm, queue_); }),
                         of_cublas = error_of([&] { cublas_(gemm); });
            report_.add({name,
                         kind,
                         error,
                         {{"cuBLAS", of_cublas},
                          {"plain", error_of([&] { run(in_plain_mode(gemm), queue_); })}},
                         2 / std::min(of_cublas, 1.0),
                         {},
                         "2^-53"});
        }
    }

private:
    [[nodiscard]] std::vector<std::function<void()>>
    ours(std::initializer_list<sheaf_gemm> gemms) const {
        std::vector<std::function<void()>> works;
        for (const sheaf_gemm &gemm : gemms)
            works.push_back(waited([this, gemm] { run(gemm, queue_); }));
        return works;
    }
};

} // namespace

void run_emulated_suite(Report &report) {
    std::optional<EmulatedProducts> products;
    if (!report.list_only) {
        note_gpu(report);
        products.emplace(report);
    }
    for (const EmulatedTargets &targets : emulated_targets) {
        const GemmSizes sizes{targets.side, targets.side, targets.side};
        const std::string name = sizes.name(targets.routine);
        for (const char *transpose : {"NN", "TT"})
            if (report.begin(name + '-' + transpose) && products)
                products->add_speeds(targets, sizes, transpose);
        if (report.begin("refused-" + name) && products)
            products->add_refusal("refused-" + name, targets.routine, sizes);
        if (targets.side < 16384 && report.begin("error-" + name) && products)
            products->add_errors("error-" + name, targets.routine, sizes);
    }
    for (const Routine *routine : {&routines::emulated_d, &routines::emulated_z}) {
        const GemmSizes sizes{12288, 12288, 12288};
        if (const std::string name = "pinned-" + sizes.name(*routine);
            report.begin(name) && products)
            products->add_from_host(name, *routine, sizes);
    }
}

} // namespace sheaf::bench
