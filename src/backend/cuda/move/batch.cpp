#include "backend/cuda/move/batch.hpp"

#include "backend/cuda/move/kernels.hpp"
#include "backend/cuda/move/ordered.hpp"
#include "backend/simt/members.hpp"
#include "support/settings.hpp"

namespace sheaf::cuda {
namespace {

bool fits_parameters(const simt::Launches &moves) {
    return moves.size() > 0 && moves.size() <= SmallPlan::most_moves &&
           std::ranges::all_of(moves.shapes(), [](const simt::Launch &move) {
               return move.kernel() == simt::Kernel::small_strided;
           });
}

bool runs_as_members(const Transfer &transfer) {
    return simt::large_struct_of(transfer) != nullptr && !settings().general_kernel_only;
}

} // namespace

CudaBatch::CudaBatch(Transfers transfers, const TargetTable &table) : context_(current_context()) {
    // Many transfers take long to copy, and most plans need to change none.
    const bool changes = std::ranges::any_of(transfers, [](const Transfer *transfer) {
        return runs_as_members(*transfer) || transfer->relocation != Relocation{};
    });
    std::vector<Transfer> changed;
    for (const Transfer *transfer : transfers.first(changes ? transfers.size() : 0))
        if (runs_as_members(*transfer))
            simt::append_members(*transfer, changed);
        else
            changed.push_back(*transfer);
    const int32_t displacements = share_relocation(changed, table);
    std::vector<const Transfer *> parts(changes ? transfers.end() : transfers.begin(),
                                        transfers.end());
    for (const Transfer &transfer : changed)
        parts.push_back(&transfer);

    Tables tables(nullptr);
    tables.pageable.reserve_displacements(displacements);
    table_ = simt::upload_table(table, tables);
    reports_ = std::ranges::any_of(table.transfers, &Transfer::may_report) ||
               std::ranges::any_of(parts, &Transfer::may_report);
    const bool general = settings().general_kernel_only;
    simt::Launches tiled = choose_all(parts, tables,
                                      general             ? simt::Choice::general
                                      : parts.size() == 1 ? simt::Choice::alone
                                                          : simt::Choice::in_plan);
    const bool extended =
        tiled.add_tile_loops() || table_.tile_count > 0 || displacements > 0 ||
        (tiled.size() > 1 && std::ranges::any_of(tiled.shapes(), &simt::Launch::extended));
    if (extended)
        tiled = choose_extended(parts, tables);
    // A plan that leaves most of the GPU idle does better with the smaller tiles of a lone move.
    else if (!general && parts.size() > 1 && tiled.tiles() <= simt::few_plan_tiles / 2)
        if (simt::Launches small = choose_all(parts, tables, simt::Choice::alone);
            std::ranges::none_of(small.shapes(), &simt::Launch::extended))
            tiled = std::move(small);
    tables_ = tables.take_used();
    pageable_ = tables.pageable;
    if (reports_)
        context_.reports.give_back(context_.reports.take()); // so that the first run allocates none
    upload(tiled, extended);
}

// Every kernel takes one pair of displacements. Only an extended plan takes more.
int32_t CudaBatch::share_relocation(std::span<Transfer> parts, const TargetTable &table) {
    if (table.transfers.empty() && !parts.empty() &&
        std::ranges::count(parts, parts[0].relocation, &Transfer::relocation) ==
            std::ssize(parts)) {
        relocation_ = parts[0].relocation;
        for (Transfer &part : parts)
            part.relocation = {};
    }
    int32_t highest = Relocation::none;
    for (const std::span<const Transfer> all :
         {std::span<const Transfer>(parts), {table.transfers}})
        for (const Transfer &transfer : all)
            highest = std::max({highest, transfer.relocation.src, transfer.relocation.dst});
    return highest + 1;
}

simt::Launches CudaBatch::choose_all(Transfers parts, Tables &tables, simt::Choice choice) {
    simt::Launches tiled;
    ordered_.clear();
    for (const Transfer *transfer : parts) {
        if (tiled.add_if_known(*transfer))
            continue;
        const simt::Launch launch = simt::choose(*transfer, tables, choice);
        if (launch.kernel() == simt::Kernel::ordered)
            ordered_.push_back(launch);
        else
            tiled.add(launch, *transfer);
    }
    return tiled;
}

// The kernel of an extended plan has few variants. So a large move gets a second launch if that
// kernel would take it element by element, or if it transposes or realigns.
simt::Launches CudaBatch::choose_extended(Transfers parts, Tables &tables) {
    std::vector<const Transfer *> own;
    // By their displacements, since a batch with several would be extended again.
    std::map<std::pair<int32_t, int32_t>, std::vector<const Transfer *>> others;
    for (const Transfer *transfer : parts) {
        bool apart = false;
        if (const simt::Launch best = simt::choose(*transfer, tables, simt::Choice::in_plan);
            !best.extended() && best.loop.count.value == nullptr &&
            best.tiles > simt::few_plan_tiles)
            apart = best.kernel() > simt::Kernel::listed &&
                    best.kernel() != simt::Kernel::ordered &&
                    (transfer->plain() ||
                     simt::choose(*transfer, tables, simt::Choice::extended).kernel() ==
                         simt::Kernel::extended_elements);
        (apart ? others[{transfer->relocation.src, transfer->relocation.dst}] : own)
            .push_back(transfer);
    }
    for (const auto &[relocation, transfers] : others)
        beside_.push_back(std::make_unique<CudaBatch>(transfers, TargetTable{}));
    simt::Launches tiled = choose_all(own, tables, simt::Choice::extended);
    tiled.add_tile_loops();
    return tiled;
}

void CudaBatch::run_at(CudaStream &stream, uintptr_t src, uintptr_t dst,
                       Displacements displacements) {
    context_.require_alive("the plan");
    relocation_.apply(displacements, src, dst);
    const auto displaced = [&](simt::Launch move) {
        move.relocation.apply(displacements, move.src += src, move.dst += dst);
        return move;
    };
    const Scope scope = stream.enter();
    IndexReport *report = reports_ ? stream.report() : nullptr;
    if (settings().log)
        log_line("plan of ", tiles_, " tiles: kernel ",
                 alone_ ? simt::name_of(alone_->kernel()) : "plan", ", and ", ordered_.size(),
                 " ordered moves");
    // The tables are freed after this buffer and on the same stream, so it guards them too.
    std::optional<DeviceBuffer::Use> use;
    if (!outlives_runs && ((!alone_ && !small_) || !tables_.empty() || !ordered_.empty() ||
                           pageable_room_ != nullptr))
        use.emplace(*buffer_, stream);
    const PageableParameter pageable =
        read_pageable(pageable_, pageable_room_, stream.handle(), displacements);
    if (alone_)
        launch_alone(displaced(*alone_), report, pageable, stream.handle());
    else if (small_)
        launch(kernel_, small_grid_, stream.handle(), *small_, src, dst);
    else if (kernel_ != nullptr) // each kernel takes only the arguments that it needs
        launch(kernel_, {table_.tile_count + tiles_}, stream.handle(), buffer_->data(),
               buffer_->data() + static_cast<size_t>(tiles_) * sizeof(simt::PlanTile),
               simt::Buffers{src, dst, report}, tiles_ <= simt::few_plan_tiles, pageable, table_);
    for (const simt::Launch &sorted : ordered_)
        run_ordered(displaced(sorted), report, pageable.elsewhere, workspace_, stream.handle());
    for (const std::unique_ptr<CudaBatch> &batch : beside_)
        batch->run_at(stream, src, dst, displacements);
}

void CudaBatch::upload(const simt::Launches &tiled, bool extended) {
    std::vector<std::byte> contents;
    if (tiled.size() == 1 && (extended ? table_.tile_count == 0 && loops_alone(tiled[0].kernel())
                                       : kernel_alone(tiled[0]) != nullptr)) {
        alone_ = tiled[0];
        tiles_ = tiled[0].blocks();
        kernel_ = kernel_alone(tiled[0]);
    } else if (!extended && fits_parameters(tiled)) {
        small_ = std::make_unique<SmallPlan>();
        small_grid_.rows = 0;
        for (size_t index = 0; index < tiled.size(); ++index) {
            const simt::Launch move = tiled[index];
            small_->moves[small_grid_.rows++] = {move.job.variant, move.src, move.dst,
                                                 move.selector, move.job.small_maps};
            small_grid_.blocks = std::max(small_grid_.blocks, move.tiles);
            tiles_ += move.tiles;
        }
        kernel_ = small_plan_kernel();
    } else if (table_.tile_count > 0 || tiled.size() > 0) {
        const simt::TileTable table(tiled);
        const auto tiles = std::as_bytes(table.tiles()), jobs = std::as_bytes(table.jobs());
        reserve_in_huge_pages(contents, tiles.size() + jobs.size());
        contents.resize(tiles.size() + jobs.size());
        std::ranges::copy(jobs, std::ranges::copy(tiles, contents.begin()).out);
        tiles_ = std::ssize(table.tiles());
        int highest = 0;
        bool selects = false, only_packs = table_.tile_count == 0;
        for (const simt::Launch &launch : tiled.shapes()) {
            selects |= launch.selector.any();
            highest = std::max(highest, launch.job.variant);
            only_packs &= simt::ExtendedVariants<true>::hold(launch.job.variant);
        }
        const bool plain = !selects && simt::Variant::kernel(highest) == simt::Kernel::strided &&
                           tiles_ > simt::few_plan_tiles;
        kernel_ = extended ? extended_plan_kernel(only_packs, pageable_.size() > 0)
                  : plain  ? strided_plan_kernel()
                           : plan_kernel(highest);
    }
    size_t workspace_bytes = 0;
    for (const simt::Launch &sorted : ordered_)
        workspace_bytes = std::max(workspace_bytes, ordered_workspace_bytes(sorted));

    const auto after = [](size_t bytes) { return (bytes / 256 + 1) * 256; };
    const size_t room_bytes = pageable_room(pageable_, !ordered_.empty()),
                 room_at = after(contents.size()),
                 workspace_at = room_at + (room_bytes > 0 ? after(room_bytes) : 0);
    buffer_ = std::make_unique<DeviceBuffer>(workspace_at + workspace_bytes, contents);
    workspace_ = buffer_->data() + workspace_at;
    if (room_bytes > 0) {
        pageable_room_ = buffer_->data() + room_at;
        preload(store_numbers_kernel());
    }

    if (kernel_ != nullptr)
        preload(kernel_);
    for (const simt::Launch &sorted : ordered_) {
        preload_ordered(sorted, workspace_, context_.services().upload);
        check(cudaStreamSynchronize(context_.services().upload), "cudaStreamSynchronize");
    }
}

} // namespace sheaf::cuda
