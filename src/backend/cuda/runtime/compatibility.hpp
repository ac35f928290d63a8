// Whether a GPU can run the code that a build holds.
#pragma once

#include <string_view>

namespace sheaf::cuda {

struct Code {
    std::string_view machine_code, ptx; // lists of architectures, such as "80 90 100f"
    int toolkit_version;                // 12090 for 12.9
};

struct Platform {
    int architecture;
    int driver_version;
    bool jit_forced = false;   // CUDA_FORCE_PTX_JIT
    bool jit_disabled = false; // CUDA_DISABLE_PTX_JIT
};

// Null if it can.
const char *why_no_code(const Code &code, const Platform &platform);

// Whether the code that the driver will load was compiled for sm_80 or later.
bool runs_sm80(const Code &code, const Platform &platform);

// Whether the code that the driver will load was compiled for sm_90a, with Hopper's own
// instructions. False where that is not certain.
bool runs_sm90a(const Code &code, const Platform &platform);

// By CUDA_FORCE_PTX_JIT, or by CUDA_FORCE_JIT, which also makes the driver ignore machine code.
bool jit_is_forced();

} // namespace sheaf::cuda
