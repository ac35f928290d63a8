#include "compat/pmpi/settings.hpp"

#include "compat/pmpi/errors.hpp"

#include <string_view>

namespace sheaf::pmpi {
namespace {

std::string_view setting(std::string_view name) {
    int count = 0;
    check(sheaf_setting_count(&count));
    for (int index = 0; index < count; ++index) {
        sheaf_setting_info info{};
        info.struct_size = sizeof info;
        check(sheaf_setting_query(index, &info));
        if (info.name != name)
            continue;
        if (info.problem != nullptr)
            fail(info.problem);
        return info.normalized;
    }
    fail("the libsheaf that is loaded lacks the setting " + std::string(name));
}

} // namespace

bool is_on(const char *name) {
    return setting(name) == "1";
}

const Settings &settings() {
    const auto size = [](const char *name) { return std::stoll(std::string(setting(name))); };
    static const Settings once{is_on("SHEAF_PMPI_HOST"), setting("SHEAF_TRANSPORT") == "staged",
                               is_on("SHEAF_PMPI_OVERLAP"), size("SHEAF_PMPI_THRESHOLD"),
                               size("SHEAF_PMPI_IPC_BYTES")};
    return once;
}

#if SHEAF_MPI_ABI == 3
bool on_open_mpi() {
    static const bool open_mpi = [] {
        std::string version(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
        int length = 0;
        check_mpi(PMPI_Get_library_version(version.data(), &length));
        return version.starts_with("Open MPI");
    }();
    return open_mpi;
}
#endif

bool mpi_is_cuda_aware() {
    int aware = 0;
    check(sheaf_mpi_is_cuda_aware(&aware));
    return aware != 0;
}

} // namespace sheaf::pmpi
