// Many transfers, prepared for one launch.
#pragma once

#include "backend/cuda/move/kernels.hpp"
#include "backend/cuda/runtime/buffer.hpp"

#include <optional>

namespace sheaf::cuda {

class CudaBatch final : public Batch {
public:
    // Within a Scope.
    explicit CudaBatch(std::span<const Transfer> transfers);

    void run(Stream &stream) override { run_at(static_cast<CudaStream &>(stream), 0, 0); }
    [[nodiscard]] bool usable() const override { return context_.alive(); }

    // Moves the sources and the destinations of a plan kernel by these multiples of 16 bytes.
    void run_at(CudaStream &stream, uintptr_t src, uintptr_t dst);

private:
    void upload(const std::vector<simt::Launch> &tiled);

    Context &context_;
    std::vector<std::shared_ptr<DeviceBuffer>> tables_;
    std::unique_ptr<DeviceBuffer> buffer_; // after tables_, to be destroyed before them
    std::byte *workspace_ = nullptr;
    const void *kernel_ = nullptr;
    int64_t tiles_ = 0;
    std::optional<simt::Launch> alone_; // a single job needs no table
    std::unique_ptr<SmallPlan> small_;  // nor do a few small ones
    Grid small_grid_{};
    std::vector<simt::Launch> ordered_;
    bool reports_ = false;
};

} // namespace sheaf::cuda
