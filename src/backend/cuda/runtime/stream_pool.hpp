// Stream-ordered allocation, since cudaMalloc and cudaFree may wait for the whole device.
#pragma once

#include "backend/cuda/runtime/driver.hpp"
#include "backend/interface/device.hpp"

namespace sheaf::cuda {

// Its context is current in every call.
class StreamPool : public Interface {
public:
    virtual void *allocate(size_t bytes, cudaStream_t stream) = 0;
    // The stream's earlier work may still use the memory. A failure only leaks it.
    virtual void free(void *memory, cudaStream_t stream) noexcept = 0;
    virtual void trim() noexcept = 0;
    // From now on, at least so many bytes stay mapped between uses.
    virtual void keep(uint64_t /*bytes*/) {}
};

// On the current GPU. CUDA's own memory pool, which keeps so many bytes mapped between uses; where
// the GPU has no pools, as some virtual ones do not, blocks of the device's Pool stand in.
std::unique_ptr<StreamPool> make_stream_pool(uint64_t kept_bytes);

} // namespace sheaf::cuda
