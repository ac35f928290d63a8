// sheaf-info: the build, the GPUs and the settings.
#include "tools/command_line.hpp"

#include <config.h>

#ifdef SHEAF_HAVE_MPI
#include <sheaf_mpi.hpp>
#endif

#include <sstream>

using namespace sheaf;
using namespace sheaf::tools;

namespace {

constexpr const char *help = R"(Usage: sheaf-info [OPTION]
Shows how this sheaf was built, the GPUs and OpenCL platforms that it sees, and its settings.

      --bind     under mpiexec: show instead the GPU that each rank would take
  -h, --help     show this text
  -V, --version  show the version
)";

bool has(sheaf_feature feature) {
    int present = 0;
    check(sheaf_has_feature(feature, &present));
    return present != 0;
}

void show_build() {
    std::printf("sheaf %s\n\nBuild\n", version().c_str());
    std::printf("  host compiler   %s\n", build_fact(SHEAF_BUILD_HOST_COMPILER));
    std::printf("  host paths      portable%s\n", has(SHEAF_FEATURE_AVX2) ? ", avx2" : "");
    std::printf("  MPI             %s\n",
                has(SHEAF_FEATURE_MPI) ? build_fact(SHEAF_BUILD_MPI) : "none");
    std::printf("  hwloc           %s\n", has(SHEAF_FEATURE_HWLOC) ? "yes" : "no");
    std::printf("  NCCL            %s\n", has(SHEAF_FEATURE_NCCL) ? "yes" : "no");
    std::printf("  OpenCL          %s\n", has(SHEAF_FEATURE_OPENCL) ? "yes" : "no");
    std::printf("  BLAS            %s\n", has(SHEAF_FEATURE_BLAS) ? "yes" : "no");
    if (!has(SHEAF_FEATURE_CUDA))
        return;
    std::printf("  CUDA            %s\n", build_fact(SHEAF_BUILD_CUDA_VERSION));
    std::printf("  CUDA compiler   %s\n", build_fact(SHEAF_BUILD_CUDA_COMPILER));
    std::printf("  architectures   %s\n", build_fact(SHEAF_BUILD_CUDA_ARCHITECTURES));
}

sheaf_device_info query(int device) {
    sheaf_device_info gpu{};
    gpu.struct_size = sizeof gpu;
    check(sheaf_device_query(device, &gpu));
    return gpu;
}

std::string position_of(int device) {
    int distance = 0;
    check(sheaf_device_distance(device, &distance));
    const std::string address = query(device).pci_address;
    return "at " + (address.empty() ? "no known address" : address) + ", distance " +
           std::to_string(distance);
}

void show_gpus() {
    int count = 0;
    const char *why_none = nullptr;
    check(sheaf_device_count(&count, &why_none));
    std::printf("\nGPUs\n");
    if (count == 0)
        std::printf("  none: %s\n", why_none);
    for (int device = 0; device < count; ++device) {
        const sheaf_device_info gpu = query(device);
        const std::string code =
            gpu.architecture != 0 ? "sm_" + std::to_string(gpu.architecture) : "OpenCL";
        std::printf("  %d: %s, %s, %.1f GiB, %s: ", device, gpu.name, code.c_str(),
                    static_cast<double>(gpu.memory_bytes) / (1 << 30), position_of(device).c_str());
        if (gpu.has_code != 0)
            std::printf("the library holds code for it\n");
        else
            std::printf("NO CODE, since %s; configure with --with-cuda-sm=%d\n", gpu.why_no_code,
                        gpu.architecture);
    }
}

void show_opencl() {
    if (!has(SHEAF_FEATURE_OPENCL))
        return;
    const char *text = nullptr;
    check(sheaf_opencl_platforms(&text));
    std::printf("\nOpenCL platforms\n");
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);)
        std::printf("  %s\n", line.c_str());
}

void show_settings() {
    int count = 0;
    check(sheaf_setting_count(&count));
    std::printf("\nSettings\n");
    for (int index = 0; index < count; ++index) {
        sheaf_setting_info setting{};
        setting.struct_size = sizeof setting;
        check(sheaf_setting_query(index, &setting));
        std::printf("  %s=%s\n      %s\n      %s; default %s\n", setting.name, setting.value,
                    setting.help, setting.accepts, setting.default_value);
        if (setting.problem != nullptr)
            std::printf("      ERROR: %s\n", setting.problem);
    }
    std::istringstream warnings(setting_warnings());
    for (std::string line; std::getline(warnings, line);)
        std::printf("  WARNING: %s\n", line.c_str());
}

// MPI's default handler ends the program on an error.
void show_binding() {
#ifdef SHEAF_HAVE_MPI
    int rank = 0, ranks = 0, length = 0, aware = 0;
    std::array<char, MPI_MAX_PROCESSOR_NAME> node{};
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Get_processor_name(node.data(), &length);
    const int device = bind_device(MPI_COMM_WORLD);
    check(sheaf_mpi_is_cuda_aware(&aware));

    std::string line =
        "rank " + std::to_string(rank) + " on " + node.data() + ": " +
        (device == SHEAF_DEVICE_HOST ? "no GPU"
                                     : "GPU " + std::to_string(device) + ' ' + position_of(device));
    constexpr int width = MPI_MAX_PROCESSOR_NAME + 128;
    line.resize(width);
    std::vector<std::array<char, width>> lines(rank == 0 ? static_cast<size_t>(ranks) : 0);
    MPI_Gather(line.data(), width, MPI_CHAR, lines.data(), width, MPI_CHAR, 0, MPI_COMM_WORLD);
    for (const auto &each : lines)
        std::printf("%s\n", each.data());
    if (rank == 0)
        std::printf("The MPI is %sCUDA-aware in this run.\n", aware != 0 ? "" : "not ");
    MPI_Finalize();
#else
    throw std::runtime_error("--bind cannot run: sheaf was built without MPI");
#endif
}

} // namespace

int main(int argc, char **argv) {
    bool binding = false;
    return run_tool(
        "sheaf-info", help, argc, argv, {{"bind", no_argument, nullptr, 'b'}},
        [&](int, const char *) { binding = true; },
        [&] {
            if (binding)
                return show_binding();
            show_build();
            show_gpus();
            show_opencl();
            show_settings();
        });
}
