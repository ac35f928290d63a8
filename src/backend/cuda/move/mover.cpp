// Runs one transfer on a stream.
#include "backend/cuda/backend.hpp"
#include "backend/cuda/move/batch.hpp"
#include "backend/cuda/move/kernels.hpp"
#include "backend/cuda/move/ordered.hpp"
#include "backend/cuda/move/tables.hpp"
#include "support/settings.hpp"

namespace sheaf::cuda {
namespace {

void run_with_workspace(const simt::Launch &sorted, IndexReport *report, cudaStream_t stream) {
    void *memory = nullptr;
    check(cudaMallocFromPoolAsync(&memory, ordered_workspace_bytes(sorted),
                                  current_context().services().pool, stream),
          "cudaMallocFromPoolAsync");
    const auto release = [stream](void *workspace) { succeeded(cudaFreeAsync(workspace, stream)); };
    const std::unique_ptr<void, decltype(release)> workspace(memory, release);
    run_ordered(sorted, report, static_cast<std::byte *>(memory), stream);
}

class CudaMover final : public Mover {
public:
    void run(const Transfer &transfer, Stream &on) const override {
        auto &stream = static_cast<CudaStream &>(on);
        const Settings &chosen = settings();
        const Scope scope = stream.enter();
        Tables tables(&stream);
        const simt::Launch move = simt::choose(transfer, tables, chosen.general_kernel_only);
        if (chosen.log)
            log_line(name_of(transfer.op), " of ", transfer.bytes, " bytes: kernel ",
                     simt::name_of(move.kernel()), ", width ", move.width(), ", on GPU ",
                     stream.device());

        IndexReport *report = move.reports ? stream.report() : nullptr;
        const auto used = tables.take_used();
        std::list<DeviceBuffer::Use> uses;
        for (const auto &table : used)
            uses.emplace_back(*table, stream);
        if (move.kernel() == simt::Kernel::ordered)
            run_with_workspace(move, report, stream.handle());
        else
            launch(move_kernel(move.job.variant), move.tiles, stream.handle(), move.job,
                   simt::Buffers{move.src, move.dst, report});
    }

    [[nodiscard]] std::unique_ptr<Batch> prepare(std::span<const Transfer> transfers,
                                                 int device) const override {
        return make_batch(transfers, device);
    }
};

} // namespace

const Mover &mover() {
    static const auto *const once = new CudaMover;
    return *once;
}

} // namespace sheaf::cuda
