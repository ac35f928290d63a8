// Many transfers, prepared for one launch.
#pragma once

#include "backend/cuda/move/kernels.hpp"
#include "backend/cuda/move/tables.hpp"
#include "backend/simt/tile_table.hpp"

#include <optional>

namespace sheaf::cuda {

class CudaBatch final : public Batch {
public:
    // Within a Scope.
    CudaBatch(Transfers transfers, const TargetTable &table);

    void run(Stream &stream, Displacements displacements) override {
        run_at(static_cast<CudaStream &>(stream), 0, 0, displacements);
    }
    [[nodiscard]] bool usable() const override { return context_.alive(); }

    // Also moves all sources and destinations, but those of a target table, by these multiples of
    // 16 bytes.
    void run_at(CudaStream &stream, uintptr_t src, uintptr_t dst, Displacements displacements = {});

private:
    // Returns the number of displacements that the kernel must look up.
    int32_t share_relocation(std::span<Transfer> parts, const TargetTable &table);
    simt::Launches choose_all(Transfers parts, Tables &tables, simt::Choice choice);
    simt::Launches choose_extended(Transfers parts, Tables &tables);
    void upload(const simt::Launches &tiled, bool extended);

    Context &context_;
    std::vector<std::shared_ptr<DeviceBuffer>> tables_;
    std::unique_ptr<DeviceBuffer> buffer_; // after tables_, to be destroyed before them
    std::byte *workspace_ = nullptr, *pageable_room_ = nullptr;
    simt::PageableNumbers pageable_;
    Relocation relocation_; // that all transfers share
    simt::DeviceTable table_{};
    const void *kernel_ = nullptr;
    int64_t tiles_ = 0;
    std::optional<simt::Launch> alone_; // a single job needs no table
    std::unique_ptr<SmallPlan> small_;  // nor do a few small ones
    Grid small_grid_{};
    std::vector<simt::Launch> ordered_;
    bool reports_ = false;
    std::vector<std::unique_ptr<CudaBatch>>
        beside_; // the moves that an extended plan would slow down
};

} // namespace sheaf::cuda
