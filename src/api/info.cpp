// The version, the build, the GPUs and the settings.
#include "api/sized.hpp"
#include "backend/host/host.hpp"
#include "support/settings.hpp"
#include "topology/machine.hpp"

#include <config.h>

#include <array>

using namespace sheaf;
using namespace sheaf::api;

namespace {

#ifdef SHEAF_HAVE_CUDA
constexpr std::array build_facts{SHEAF_HOST_COMPILER, SHEAF_CUDA_COMPILER, SHEAF_CUDA_VERSION,
                                 SHEAF_CUDA_ARCHITECTURES, SHEAF_MPI_NAME};
#else
constexpr std::array build_facts{SHEAF_HOST_COMPILER, "", "", "", SHEAF_MPI_NAME};
#endif

#ifdef SHEAF_HAVE_NCCL
constexpr bool built_for_nccl = true;
#else
constexpr bool built_for_nccl = false;
#endif

bool built_with(sheaf_build_fact fact) {
    return build_facts.at(fact)[0] != '\0';
}

} // namespace

sheaf_status sheaf_version(int *major, int *minor, int *patch) {
    return guarded(__func__, [&] {
        std::tie(required(major, "major"), required(minor, "minor"), required(patch, "patch")) =
            std::tuple(SHEAF_VERSION_MAJOR, SHEAF_VERSION_MINOR, SHEAF_VERSION_PATCH);
    });
}

sheaf_status sheaf_has_feature(sheaf_feature feature, int *present) {
    return guarded(__func__, [&] {
        unsigned asked = 0;
        std::memcpy(&asked, &feature, sizeof asked);
        const std::array features{built_with(SHEAF_BUILD_CUDA_VERSION),
                                  host::has_avx2(),
                                  built_with(SHEAF_BUILD_MPI),
                                  topology::available(),
                                  host::has_blas(),
                                  built_for_nccl,
                                  backend_named("opencl") != nullptr};
        required(present, "present") = asked < features.size() && features[asked] ? 1 : 0;
    });
}

sheaf_status sheaf_build_info(sheaf_build_fact fact, const char **text) {
    return guarded(__func__, [&] {
        required(text, "text") = build_facts.at(enumerator(fact, SHEAF_BUILD_MPI, "fact"));
    });
}

sheaf_status sheaf_device_count(int *count, const char **why_none) {
    return guarded(__func__, [&] {
        int &result = required(count, "count");
        const char *reason = why_no_backend();
        result = counted_backend() != nullptr ? counted_backend()->device_count(reason) : 0;
        if (why_none != nullptr)
            *why_none = result == 0 ? reason : "";
    });
}

sheaf_status sheaf_device_query(int device, sheaf_device_info *info) {
    return guarded(__func__, [&] {
        write_sized(info, "info", [&](auto &result) { existing_gpu(device).describe(result); });
    });
}

sheaf_status sheaf_device_distance(int device, int *distance) {
    return guarded(__func__, [&] {
        int &result = required(distance, "distance");
        sheaf_device_info info{};
        existing_gpu(device).describe(info);
        result = topology::Machine().distance_to(info.pci_address);
    });
}

sheaf_status sheaf_setting_count(int *count) {
    return guarded(__func__,
                   [&] { required(count, "count") = static_cast<int>(setting_reports().size()); });
}

sheaf_status sheaf_setting_query(int index, sheaf_setting_info *info) {
    return guarded(__func__, [&] {
        write_sized(info, "info", [&](auto &result) {
            const auto &all = setting_reports();
            if (index < 0 || index >= std::ssize(all))
                fail(SHEAF_ERR_ARGUMENT, "index is ", index, ", and the settings are 0 to ",
                     all.size() - 1);
            const SettingReport &setting = all[static_cast<size_t>(index)];
            result = {result.struct_size,
                      setting.name,
                      setting.accepts,
                      setting.default_value,
                      setting.help,
                      setting.value.c_str(),
                      setting.problem.empty() ? nullptr : setting.problem.c_str(),
                      setting.normalized.c_str()};
        });
    });
}

sheaf_status sheaf_setting_warnings(const char **text) {
    return guarded(__func__, [&] { required(text, "text") = unknown_settings().c_str(); });
}
