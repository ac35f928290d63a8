#include "compat/pmpi/settings.hpp"

#include "compat/pmpi/errors.hpp"

#include <cctype>
#include <string_view>

namespace sheaf::pmpi {
namespace {

// In lower case and without blanks. The library has checked it.
std::string setting(std::string_view name) {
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
        std::string value;
        for (const char given : std::string_view(info.value))
            if (const auto letter = static_cast<unsigned char>(given); std::isspace(letter) == 0)
                value += static_cast<char>(std::tolower(letter));
        return value;
    }
    fail("the libsheaf that is loaded lacks the setting " + std::string(name));
}

} // namespace

const Settings &settings() {
    static const Settings once = [] {
        const std::string host = setting("SHEAF_PMPI_HOST");
        return Settings{host == "1" || host == "on", setting("SHEAF_TRANSPORT") == "staged"};
    }();
    return once;
}

bool mpi_is_cuda_aware() {
    int aware = 0;
    check(sheaf_mpi_is_cuda_aware(&aware));
    return aware != 0;
}

} // namespace sheaf::pmpi
