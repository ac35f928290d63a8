// The SHEAF_* environment variables.
#pragma once

#include "support/error.hpp"

#include <sheaf/gemm.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

namespace sheaf {

enum class HostPath : uint8_t { automatic, portable, avx2 };

enum class TransportChoice : uint8_t { automatic, ipc, cuda_aware, staged, nccl };

constexpr int64_t least_gemm_workspace = 64 << 10;

struct Settings {
    bool log = false;
    HostPath host_path = HostPath::automatic;
    bool general_kernel_only = false;
    int64_t staging_bytes = 0;
    TransportChoice transport = TransportChoice::automatic;
    std::optional<bool> cuda_aware; // in place of the MPI's own answer
    int64_t piece_bytes = 0;
    bool progress_thread = false;
    std::chrono::nanoseconds timeout{};
    bool portable_gemm_only = false;
    bool always_emulates = false;
    int gemm_architecture = 0; // 0: the GPU's own
    sheaf_math gemm_math = SHEAF_MATH_PLAIN;
    int64_t gemm_workspace = 0;
    int64_t grid_workspace = 0;
};

struct SettingReport {
    const char *name;
    const char *accepts;
    const char *default_value;
    const char *help;
    std::string value, normalized;
    std::string problem; // empty if the value is good
};

const std::vector<SettingReport> &setting_reports();

// Lines about SHEAF_* variables that are no settings.
const std::string &unknown_settings();

// Throws while any variable holds a bad value.
const Settings &settings();

// Whether SHEAF_BACKEND says opencl. The first call of the library asks, so it reads no other
// setting.
bool opencl_is_chosen();

// SHEAF_TIMEOUT, or 0 for none. A bad setting does not make it throw, since ranks wait for each
// other in order to agree on such an error.
std::chrono::nanoseconds timeout_setting();

// One line for SHEAF_LOG=info, in one write, so that threads and ranks do not interleave.
template <class... Pieces>
// NOLINTNEXTLINE(performance-unnecessary-value-param): as for fail
[[gnu::cold, gnu::noinline]] void log_line(Pieces... pieces) {
    (void)std::fputs(concat("sheaf: ", pieces..., '\n').c_str(), stderr);
}

} // namespace sheaf
