#include "backend/cuda/runtime/compatibility.hpp"

#include <charconv>
#include <cstdlib>
#include <string>

namespace sheaf::cuda {
namespace {

// Code with the suffix a runs on its own chip alone. Machine code, and PTX with the suffix f, also
// run on later chips of their major version, and other PTX on every later chip.
bool any_runs_on(int chip, std::string_view list, bool is_ptx, int least = 1) {
    for (const char *next = list.data(), *const end = next + list.size(); next != end;) {
        int built = 0;
        next = std::from_chars(next, end, built).ptr;
        const char suffix = next != end ? *next++ : ' ';
        const bool in_family = built / 10 == chip / 10 || (is_ptx && suffix == ' ');
        if (built >= least && (suffix == 'a' ? built == chip : built <= chip && in_family))
            return true;
    }
    return false;
}

} // namespace

const char *why_no_code(const Code &code, const Platform &platform) {
    const bool machine_code = any_runs_on(platform.architecture, code.machine_code, false);
    if (machine_code && !platform.jit_forced)
        return nullptr;
    if (!any_runs_on(platform.architecture, code.ptx, true))
        return machine_code ? "CUDA_FORCE_PTX_JIT is set, and the library has no PTX for it"
                            : "the library has neither machine code nor PTX for it";
    if (platform.jit_disabled)
        return "it needs the library's PTX, and CUDA_DISABLE_PTX_JIT is set";
    if (platform.driver_version < code.toolkit_version)
        return "it needs the library's PTX, and the driver is too old to compile that";
    return nullptr;
}

// The driver prefers machine code, and then the latest PTX that suits the chip.
bool runs_sm80(const Code &code, const Platform &platform) {
    return (!platform.jit_forced &&
            any_runs_on(platform.architecture, code.machine_code, false, 80)) ||
           any_runs_on(platform.architecture, code.ptx, true, 80);
}

// configure compiles the machine code "90" for sm_90a, but the PTX "90" for plain compute_90.
bool runs_sm90a(const Code &code, const Platform &platform) {
    const auto has = [](std::string_view list, const char *entry) {
        return (' ' + std::string(list) + ' ').find(entry) != std::string::npos;
    };
    return platform.architecture == 90 &&
           (platform.jit_forced ? has(code.ptx, " 90a ") && !has(code.ptx, " 90 ")
                                : has(code.machine_code, " 90 "));
}

bool jit_is_forced() {
    for (const char *variable : {"CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"})
        if (const char *value = std::getenv(variable); value != nullptr && value[0] == '1')
            return true;
    return false;
}

} // namespace sheaf::cuda
