// Shares the GPUs of a node among its processes. They may be in different BLACS contexts, and see
// different GPUs, so they cannot agree by MPI.
#pragma once

#include <sheaf.h>

#include <span>

namespace sheaf::scalapack {

// A place on a GPU, held while this lives.
class GpuClaim {
public:
    // The place that round-robin gives this rank of a node, if that exists and is free. Otherwise
    // one on the GPU that has the fewest taken.
    GpuClaim(std::span<const sheaf_device_info> gpus, int rank);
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
