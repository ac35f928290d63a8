// sheaf-info: the build, the GPUs and the settings.
#include "tools/command_line.hpp"

using namespace sheaf;
using namespace sheaf::tools;

namespace {

constexpr const char *help = R"(Usage: sheaf-info [OPTION]
Shows how this sheaf was built, the GPUs that it sees, and its settings.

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
    if (!has(SHEAF_FEATURE_CUDA))
        return;
    std::printf("  CUDA            %s\n", build_fact(SHEAF_BUILD_CUDA_VERSION));
    std::printf("  CUDA compiler   %s\n", build_fact(SHEAF_BUILD_CUDA_COMPILER));
    std::printf("  architectures   %s\n", build_fact(SHEAF_BUILD_CUDA_ARCHITECTURES));
}

void show_gpus() {
    int count = 0;
    const char *why_none = nullptr;
    check(sheaf_device_count(&count, &why_none));
    std::printf("\nGPUs\n");
    if (count == 0)
        std::printf("  none: %s\n", why_none);
    for (int device = 0; device < count; ++device) {
        sheaf_device_info gpu{};
        gpu.struct_size = sizeof gpu;
        check(sheaf_device_query(device, &gpu));
        std::printf("  %d: %s, sm_%d, %.1f GiB: ", device, gpu.name, gpu.architecture,
                    static_cast<double>(gpu.memory_bytes) / (1 << 30));
        if (gpu.has_code != 0)
            std::printf("the library holds code for it\n");
        else
            std::printf("NO CODE for it; configure with --with-cuda-sm=%d\n", gpu.architecture);
    }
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
}

} // namespace

int main(int argc, char **argv) {
    return run_tool(
        "sheaf-info", help, argc, argv, {}, [](int, const char *) {},
        [] {
            show_build();
            show_gpus();
            show_settings();
        });
}
