// Runs one transfer on a stream.
#include "backend/cuda/backend.hpp"
#include "backend/cuda/move/batch.hpp"
#include "backend/cuda/move/kernels.hpp"
#include "backend/cuda/move/ordered.hpp"
#include "backend/cuda/move/tables.hpp"
#include "backend/simt/members.hpp"
#include "support/settings.hpp"

#include <utility>

namespace sheaf::cuda {
namespace {

// The plan of a struct's members holds for all buffers of one alignment, so it stays with the node,
// beside its device descriptor. False if the general kernel must serve.
bool run_as_members(const Node &node, Transfer transfer, CudaStream &stream) {
    constexpr size_t most_uploads = 16;
    for (Side *side : {&transfer.src, &transfer.dst})
        if (side->contiguous())
            *side =
                Side::dense(side->address + static_cast<uint64_t>(side->offset), transfer.bytes);
    const uintptr_t src = std::exchange(transfer.src.address, transfer.src.address % 16) / 16 * 16;
    const uintptr_t dst = std::exchange(transfer.dst.address, transfer.dst.address % 16) / 16 * 16;
    const Uploads::Key key = upload_key((transfer.dst.contiguous() ? 256 : 512) +
                                        16 * transfer.src.address + transfer.dst.address);

    auto &[mutex, uploads] = uploads_of(node);
    std::unique_lock lock(mutex);
    auto known = uploads.find(key);
    if (known == uploads.end()) {
        if (uploads.size() >= most_uploads || stream.capturing())
            return false;
        known = uploads.emplace_hint(
            known, key,
            std::make_shared<CudaBatch>(std::array<const Transfer *, 1>{&transfer}, TargetTable{}));
    }
    lock.unlock();
    static_cast<CudaBatch *>(known->second.get())->run_at(stream, src, dst);
    return true;
}

simt::Launch choose_alone(const Transfer &transfer, Tables &tables, CudaStream &stream) {
    if (!settings().general_kernel_only)
        try {
            return simt::choose(transfer, tables, simt::Choice::alone);
        } catch (const Failure &) {
            // A use at another alignment may have uploaded only the outermost node's tables, and
            // those are all that the general kernels need.
            if (!stream.capturing())
                throw;
        }
    return simt::choose(transfer, tables, simt::Choice::general);
}

class CudaMover final : public Mover {
public:
    explicit CudaMover(int ordinal) : ordinal_(ordinal) {}

    void run(const Transfer &transfer, Stream &on) const override {
        auto &stream = static_cast<CudaStream &>(on);
        const Settings &chosen = settings();
        const Scope scope = stream.enter();
        Tables tables(&stream);
        if (const Node *node = simt::large_struct_of(transfer);
            node != nullptr && !chosen.general_kernel_only) {
            tables.of(*node); // any first use makes the type ready for capture
            if (run_as_members(*node, transfer, stream))
                return;
        }
        const simt::Launch move = choose_alone(transfer, tables, stream);
        if (chosen.log)
            log_line(name_of(transfer.op), " of ", transfer.bytes, " bytes: kernel ",
                     simt::name_of(move.kernel()), ", width ", move.width(), ", on GPU ",
                     stream.device().number());

        IndexReport *report = transfer.may_report() ? stream.report() : nullptr;
        const auto used = tables.take_used();
        std::list<DeviceBuffer::Use> uses;
        for (const auto &table : used)
            uses.emplace_back(*table, stream);
        const bool sorts = move.kernel() == simt::Kernel::ordered;
        const size_t room_bytes = pageable_room(tables.pageable, sorts);
        const std::unique_ptr<PoolBuffer> room =
            room_bytes > 0 ? stream.borrow(room_bytes) : nullptr;
        const PageableParameter pageable =
            read_pageable(tables.pageable, room ? room->bytes().data() : nullptr, stream.handle());
        if (sorts)
            run_ordered(move, report, pageable.elsewhere,
                        stream.borrow(ordered_workspace_bytes(move))->bytes().data(),
                        stream.handle());
        else
            launch_alone(move, report, pageable, stream.handle());
    }

    [[nodiscard]] std::unique_ptr<Batch> prepare(Transfers transfers,
                                                 const TargetTable &table) const override {
        const Scope scope(ordinal_);
        for (const Transfer *transfer : transfers)
            if (const Node *node = simt::large_struct_of(*transfer))
                Tables(nullptr).prepare(*node); // a plan reads only its members' tables
        return std::make_unique<CudaBatch>(transfers, table);
    }

private:
    int ordinal_;
};

} // namespace

const void *kernel_alone(const simt::Launch &move) {
    if (move.extended())
        return extended_kernel(move.job.variant);
    if (!move.selector.any())
        return move_kernel(move.job.variant);
    return move.kernel() == simt::Kernel::small_strided ? selected_move_kernel(move.width())
                                                        : nullptr;
}

size_t pageable_room(const simt::PageableNumbers &numbers, bool sorts) {
    return sorts || numbers.size() > PageableParameter::capacity
               ? static_cast<size_t>(numbers.size()) * sizeof(double)
               : 0;
}

PageableParameter read_pageable(const simt::PageableNumbers &numbers, std::byte *room,
                                cudaStream_t stream, Displacements displacements) {
    auto *const to = reinterpret_cast<double *>(room);
    PageableParameter parameter{to, {}};
    if (room == nullptr) {
        numbers.read(parameter.numbers, displacements);
        return parameter;
    }
    std::vector<ManyNumbers> pieces(
        static_cast<size_t>(numbers.size() / ManyNumbers::capacity + 1));
    numbers.read(reinterpret_cast<double *>(pieces.data()), displacements);
    for (int64_t done = 0; done < numbers.size(); done += ManyNumbers::capacity)
        launch(store_numbers_kernel(), {1}, stream, to + done,
               std::min(numbers.size() - done, ManyNumbers::capacity),
               pieces[static_cast<size_t>(done / ManyNumbers::capacity)]);
    return parameter;
}

void launch_alone(const simt::Launch &move, IndexReport *report, const PageableParameter &pageable,
                  cudaStream_t stream) {
    // Claiming shared memory is the one way to limit the blocks on a multiprocessor.
    Grid grid{move.blocks()};
    if (move.resident_blocks > 0) {
        int device = 0, shared = 0;
        check(cudaGetDevice(&device), "cudaGetDevice");
        check(cudaDeviceGetAttribute(&shared, cudaDevAttrMaxSharedMemoryPerMultiprocessor, device),
              "cudaDeviceGetAttribute");
        constexpr int hopper_shared_bytes = 228 << 10; // the limit was measured there alone
        if (shared == hopper_shared_bytes)
            grid.unused_shared_bytes = static_cast<size_t>(shared / (move.resident_blocks + 1)) -
                                       simt::scratch_bytes_of(move.job.variant);
    }
    const simt::Buffers buffers{move.src, move.dst, report};
    if (loops_alone(move.kernel()))
        launch(kernel_alone(move), grid, stream, move.job, buffers, move.selector, move.loop);
    else if (move.extended())
        launch(kernel_alone(move), grid, stream, move.job, buffers, move.selector, pageable);
    else if (move.selector.any())
        launch(kernel_alone(move), grid, stream, move.job.small_maps, buffers, move.selector);
    else if (move.kernel() == simt::Kernel::small_strided)
        launch(move_kernel(move.job.variant), grid, stream, move.job.small_maps, buffers);
    else
        launch(move_kernel(move.job.variant), grid, stream, move.job, buffers);
}

void load_move_kernels() {
    for (int variant = 0; variant < simt::Variant::first_extended; ++variant)
        if (simt::Variant::exists(variant))
            for (const void *kernel : {move_kernel(variant), plan_kernel(variant),
                                       selected_move_kernel(simt::Variant::width(variant))})
                preload(kernel);
    for (int variant = simt::Variant::first_extended; variant < simt::Variant::limit; ++variant)
        if (simt::Variant::exists(variant))
            preload(extended_kernel(variant));
    for (const void *kernel : {small_plan_kernel(), strided_plan_kernel(),
                               extended_plan_kernel(false, true), extended_plan_kernel(true, true),
                               extended_plan_kernel(true, false), store_numbers_kernel()})
        preload(kernel);
    const Context::Services &services = current_context().services();
    load_ordered_kernels(*services.tables, services.upload);
}

std::unique_ptr<Mover> make_mover(int ordinal) {
    return std::make_unique<CudaMover>(ordinal);
}

} // namespace sheaf::cuda
