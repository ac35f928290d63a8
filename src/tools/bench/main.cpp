// sheaf-bench: times the library beside its peers.
#include "tools/bench/report.hpp"
#include "tools/command_line.hpp"

#include <config.h>

#include <charconv>

using namespace sheaf::bench;
using namespace sheaf::tools;

namespace {

constexpr const char *help = R"(Usage: sheaf-bench [OPTION]...
Checks each workload's result, then times it beside its peers. Progress goes to stderr.
A wrong result gives exit status 1; a missed target does not.

      --suite=NAME    gpu, host or all, which is both (default: gpu if there is one, else host);
                      gemm, beside cuBLAS; opencl, beside its copies, CLBlast and CUDA;
                      mma, for Ampere's GEMM kernels (on Hopper, set SHEAF_GEMM_ARCH=80);
                      emulated, for doubles on the integer tensor cores;
                      layouts or products, which are sweeps over random work on the GPU;
                      exchange, under mpiexec with at least 2 ranks;
                      pattern, for patterns on the host, under mpiexec;
                      stream, for enqueued exchanges and their memory, under mpiexec;
                      interposer, with 2 ranks under sheaf-run;
                      or grid, for distributed products, under mpiexec
      --filter=REGEX  only the workloads whose name matches
      --list          name the workloads, and run none
      --repeats=N     take the median of N times (default: 31)
      --seeds=A[-B]   the cases of a sweep (default: 0-999); --filter selects its families
      --json          print JSON instead of a table
  -h, --help          show this text
  -V, --version       show the version
)";

bool under_mpiexec(const std::string &suite) {
    return suite == "exchange" || suite == "pattern" || suite == "stream" ||
           suite == "interposer" || suite == "grid";
}

struct Options {
    Report report;
    std::string suite;
    bool json = false;

    void take(int letter, const std::string &value) {
        switch (letter) {
        case 's':
            if (value != "gpu" && value != "host" && value != "all" && value != "gemm" &&
                value != "mma" && value != "emulated" && value != "opencl" && value != "layouts" &&
                value != "products" && !under_mpiexec(value))
                throw UsageError("--suite is \"" + value +
                                 "\", and must be gpu, host, all, gemm, mma, emulated, opencl, "
                                 "layouts, products, "
                                 "exchange, pattern, stream, interposer or grid");
            suite = value;
            break;
        case 'f':
            try {
                report.filter.emplace(value, std::regex::icase);
            } catch (const std::regex_error &error) {
                throw UsageError("--filter \"" + value +
                                 "\" is no regular expression: " + error.what());
            }
            break;
        case 'r':
            if (const auto [end, error] =
                    std::from_chars(value.data(), value.data() + value.size(), report.repeats);
                error != std::errc{} || *end != '\0' || report.repeats < 1)
                throw UsageError("--repeats is \"" + value + "\", and must be a positive number");
            break;
        case 'e':
            take_seeds(value);
            break;
        case 'l':
            report.list_only = true;
            break;
        default:
            json = true;
        }
    }

    void take_seeds(const std::string &value) {
        std::smatch ends;
        if (std::regex_match(value, ends,
                             std::regex(R"(\s*(\d{1,18})\s*(?:(?:-|\.\.|:)\s*(\d{1,18})\s*)?)"))) {
            report.first_seed = std::stoll(ends[1]);
            report.last_seed = ends[2].matched ? std::stoll(ends[2]) : report.first_seed;
        }
        if (ends.empty() || report.last_seed < report.first_seed)
            throw UsageError("--seeds is \"" + value +
                             "\", and must be a number, or a range such as 0-999");
    }
};

void run_in_one_process(Options &options) {
    Report &report = options.report;
    int gpus = 0;
    const char *why_none = "";
    // Asking starts the driver, whose pointer queries the host suite would then time.
    if (options.suite != "host")
        sheaf::check(sheaf_device_count(&gpus, &why_none));
    // The other suites' peers are CUDA's.
    sheaf_device_info first{};
    first.struct_size = sizeof first;
    if (gpus > 0 && sheaf_device_query(0, &first) == SHEAF_SUCCESS && first.architecture == 0)
        std::tie(gpus, why_none) = std::pair(0, "SHEAF_BACKEND is opencl; see --suite opencl");
    if (options.suite.empty()) {
        options.suite = gpus > 0 ? "gpu" : "host";
        if (gpus == 0)
            std::fprintf(stderr, "Running the host suite: %s.\n", why_none);
    }
    if (options.suite != "host" && gpus == 0 && !report.list_only)
        throw std::runtime_error("the " + (options.suite == "all" ? "gpu" : options.suite) +
                                 " suite cannot run: " + why_none);

    if (options.suite == "gemm" || options.suite == "mma" || options.suite == "emulated" ||
        options.suite == "products")
#ifdef SHEAF_HAVE_CUBLAS
        return (options.suite == "gemm"       ? run_gemm_suite
                : options.suite == "mma"      ? run_mma_suite
                : options.suite == "emulated" ? run_emulated_suite
                                              : run_product_sweep)(report);
#else
        throw std::runtime_error("the " + options.suite +
                                 " suite cannot run: configure found no cublasXt.h");
#endif
#ifdef SHEAF_HAVE_CUDA
    if (options.suite == "layouts")
        return run_layout_sweep(report);
    if (options.suite != "host")
        run_gpu_suite(report);
#endif
    if (options.suite == "host" || options.suite == "all")
        run_host_suite(report, gpus > 0);
}

void run(Options &options) {
    Report &report = options.report;
    report.note("sheaf", version());
    report.note("host compiler", build_fact(SHEAF_BUILD_HOST_COMPILER));
    if (options.suite == "opencl")
#ifdef SHEAF_HAVE_OPENCL
        run_opencl_suite(report);
#else
        throw std::runtime_error("the opencl suite cannot run: sheaf was built without OpenCL");
#endif
    else if (!under_mpiexec(options.suite))
        run_in_one_process(options);
    else if (options.suite == "stream")
#if defined(SHEAF_HAVE_MPI) && defined(SHEAF_HAVE_CUDA)
        run_stream_suite(report);
#else
        throw std::runtime_error("the stream suite cannot run: it needs a build with MPI and CUDA");
#endif
    else
#ifdef SHEAF_HAVE_MPI
        (options.suite == "grid"       ? run_grid_suite
         : options.suite == "pattern"  ? run_pattern_suite
         : options.suite == "exchange" ? run_exchange_suite
                                       : run_interposer_suite)(report);
#else
        throw std::runtime_error("the " + options.suite +
                                 " suite cannot run: sheaf was built without MPI");
#endif
    if (!report.matched_any())
        throw UsageError("--filter matches no workload of this suite and build; see --list");
    if (!report.list_only && !report.silent)
        options.json ? report.print_json() : report.print_table();
}

} // namespace

int main(int argc, char **argv) {
    Options options;
    return run_tool(
        "sheaf-bench", help, argc, argv,
        {{"suite", required_argument, nullptr, 's'},
         {"filter", required_argument, nullptr, 'f'},
         {"repeats", required_argument, nullptr, 'r'},
         {"seeds", required_argument, nullptr, 'e'},
         {"list", no_argument, nullptr, 'l'},
         {"json", no_argument, nullptr, 'j'}},
        [&](int letter, const char *value) { options.take(letter, value != nullptr ? value : ""); },
        [&] { run(options); });
}
