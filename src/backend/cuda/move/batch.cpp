#include "backend/cuda/move/batch.hpp"

#include "backend/cuda/move/kernels.hpp"
#include "backend/cuda/move/ordered.hpp"
#include "backend/cuda/move/tables.hpp"
#include "backend/simt/members.hpp"
#include "support/settings.hpp"

#include <unordered_map>
#include <utility>

namespace sheaf::cuda {
namespace {

// So few blocks all run at once, and take as long as their chain of dependent loads.
constexpr int64_t few_plan_tiles = 128;

// The tiles of all launches, then their distinct jobs.
class TileTable {
public:
    void add(const simt::Launch &launch) {
        std::string bytes(reinterpret_cast<const char *>(&launch.job), sizeof launch.job);
        bytes.append(reinterpret_cast<const char *>(&launch.selector), sizeof launch.selector);
        const auto [known, added] = numbers_.try_emplace(bytes, std::ssize(jobs_));
        if (added)
            jobs_.push_back({launch.job, launch.selector});
        if (launch.tiles > INT32_MAX - std::ssize(tiles_))
            fail(SHEAF_ERR_LIMIT, "the plan needs more blocks than one launch holds");
        for (int64_t tile = 0; tile < launch.tiles; ++tile)
            tiles_.push_back({launch.src, launch.dst, known->second, tile});
    }

    [[nodiscard]] int64_t tiles() const { return std::ssize(tiles_); }

    void give_each_tile_a_job() {
        std::vector<simt::PlanJob> own;
        for (simt::PlanTile &tile : tiles_)
            own.push_back(jobs_[static_cast<size_t>(std::exchange(tile.job, std::ssize(own)))]);
        jobs_ = std::move(own);
    }

    [[nodiscard]] std::vector<std::byte> bytes() const {
        const auto tiles = std::as_bytes(std::span(tiles_)), jobs = std::as_bytes(std::span(jobs_));
        std::vector<std::byte> both(tiles.size() + jobs.size());
        std::ranges::copy(jobs, std::ranges::copy(tiles, both.begin()).out);
        return both;
    }

private:
    std::vector<simt::PlanTile> tiles_;
    std::vector<simt::PlanJob> jobs_;
    std::unordered_map<std::string, int64_t> numbers_;
};

bool fits_parameters(std::span<const simt::Launch> moves) {
    return !moves.empty() && moves.size() <= SmallPlan::most_moves &&
           std::ranges::all_of(moves, [](const simt::Launch &move) {
               return move.kernel() == simt::Kernel::small_strided;
           });
}

} // namespace

CudaBatch::CudaBatch(std::span<const Transfer> transfers) : context_(current_context()) {
    std::vector<Transfer> parts;
    for (const Transfer &transfer : transfers)
        if (simt::large_struct_of(transfer) != nullptr && !settings().general_kernel_only)
            simt::append_members(transfer, parts);
        else
            parts.push_back(transfer);

    Tables tables(nullptr);
    std::vector<simt::Launch> tiled;
    const auto choose_all = [&](simt::Choice choice) {
        int64_t tiles = 0;
        tiled.clear();
        ordered_.clear();
        for (const Transfer &transfer : parts) {
            const simt::Launch launch = simt::choose(transfer, tables, choice);
            reports_ |= launch.reports;
            (launch.kernel() == simt::Kernel::ordered ? ordered_ : tiled).push_back(launch);
            tiles += launch.tiles;
        }
        return tiles;
    };
    // A plan that leaves most of the GPU idle does better with the smaller tiles of a lone move.
    if (settings().general_kernel_only)
        choose_all(simt::Choice::general);
    else if (parts.size() == 1 || choose_all(simt::Choice::in_plan) <= few_plan_tiles / 2)
        choose_all(simt::Choice::alone);
    tables_ = tables.take_used();
    if (reports_)
        context_.reports.give_back(context_.reports.take()); // so that the first run allocates none
    upload(tiled);
}

void CudaBatch::run_at(CudaStream &stream, uintptr_t src, uintptr_t dst) {
    context_.require_alive("the plan");
    const Scope scope = stream.enter();
    IndexReport *report = reports_ ? stream.report() : nullptr;
    if (settings().log)
        log_line("plan of ", tiles_, " tiles: kernel ",
                 alone_ ? simt::name_of(alone_->kernel()) : "plan", ", and ", ordered_.size(),
                 " ordered moves");
    // The tables are freed after this buffer and on the same stream, so it guards them too.
    std::optional<DeviceBuffer::Use> use;
    if ((!alone_ && !small_) || !tables_.empty() || !ordered_.empty())
        use.emplace(*buffer_, stream);
    if (alone_)
        launch_alone(*alone_, report, stream.handle());
    else if (small_)
        launch(kernel_, small_grid_, stream.handle(), *small_, src, dst);
    else if (tiles_ > 0)
        launch(kernel_, {tiles_}, stream.handle(), buffer_->data(),
               buffer_->data() + static_cast<size_t>(tiles_) * sizeof(simt::PlanTile),
               simt::Buffers{src, dst, report}, tiles_ <= few_plan_tiles);
    for (const simt::Launch &sorted : ordered_)
        run_ordered(sorted, report, workspace_, stream.handle());
}

void CudaBatch::upload(const std::vector<simt::Launch> &tiled) {
    TileTable table;
    if (tiled.size() == 1 && kernel_alone(tiled[0]) != nullptr) {
        alone_ = tiled[0];
        tiles_ = tiled[0].tiles;
        kernel_ = kernel_alone(tiled[0]);
    } else if (fits_parameters(tiled)) {
        small_ = std::make_unique<SmallPlan>();
        small_grid_.rows = 0;
        for (const simt::Launch &move : tiled) {
            small_->moves[small_grid_.rows++] = {move.job.variant, move.src, move.dst,
                                                 move.selector, move.job.small_maps};
            small_grid_.blocks = std::max(small_grid_.blocks, move.tiles);
            tiles_ += move.tiles;
        }
        kernel_ = small_plan_kernel();
    } else if (!tiled.empty()) {
        int highest = 0;
        for (const simt::Launch &launch : tiled) {
            table.add(launch);
            highest = std::max(highest, launch.job.variant);
        }
        tiles_ = table.tiles();
        if (tiles_ <= few_plan_tiles)
            table.give_each_tile_a_job();
        kernel_ = plan_kernel(highest);
    }
    size_t workspace_bytes = 0;
    for (const simt::Launch &sorted : ordered_)
        workspace_bytes = std::max(workspace_bytes, ordered_workspace_bytes(sorted));

    const std::vector<std::byte> contents = table.bytes();
    const size_t workspace_at = (contents.size() / 256 + 1) * 256;
    buffer_ = std::make_unique<DeviceBuffer>(workspace_at + workspace_bytes, contents);
    workspace_ = buffer_->data() + workspace_at;

    if (kernel_ != nullptr)
        preload(kernel_);
    for (const simt::Launch &sorted : ordered_) {
        preload_ordered(sorted, workspace_, context_.services().upload);
        check(cudaStreamSynchronize(context_.services().upload), "cudaStreamSynchronize");
    }
}

} // namespace sheaf::cuda
