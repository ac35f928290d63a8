// Shares the GPUs of a node among its processes. They may be in different BLACS contexts, and see
// different GPUs, so they cannot agree by MPI.
#pragma once

#include <sheaf.h>

#include <span>

namespace sheaf::scalapack {

// A place on a GPU, held while this lives.
class GpuClaim {
public:
    // On the GPU with the fewest places taken, looking at gpus[first] first.
    GpuClaim(std::span<const sheaf_device_info> gpus, int first);
    GpuClaim(const GpuClaim &) = delete;
    GpuClaim &operator=(const GpuClaim &) = delete;
    ~GpuClaim();

    // SHEAF_DEVICE_HOST if all are full.
    [[nodiscard]] int device() const { return device_; }

private:
    int socket_;
    int device_ = SHEAF_DEVICE_HOST;
};

} // namespace sheaf::scalapack
