// Runs one transfer on a queue.
#include "backend/interface/uploads.hpp"
#include "backend/opencl/device.hpp"
#include "backend/opencl/move/batch.hpp"
#include "backend/simt/members.hpp"
#include "support/settings.hpp"

namespace sheaf::opencl {
namespace {

// What the node keeps for this context under a number, which make() gives at the first use.
template <class Kept, class Make>
std::shared_ptr<Kept> kept_with(const Node &node, const Context &context, uint64_t variant,
                                const Make &make) {
    auto &[mutex, uploads] = uploads_of(node);
    const std::scoped_lock lock(mutex);
    std::shared_ptr<void> &kept = uploads[{&context.device.backend(), context.id, variant}];
    if (!kept)
        kept = make();
    return std::static_pointer_cast<Kept>(kept);
}

// For a lone move, each table is a buffer and an argument.
class LoneTables final : public simt::Descriptors {
public:
    LoneTables(const Context &context, Arguments &arguments)
        : context_(context), arguments_(arguments) {}

    const std::byte *of(const Node &node) override {
        return use(kept_with<Owned<cl_mem>>(node, context_, 0,
                                            [&] { return uploaded(simt::flatten(node)); }));
    }

private:
    using Table = std::shared_ptr<Owned<cl_mem>>;

    const std::byte *upload_bytes(std::span<const std::byte> bytes) override {
        return use(uploaded(bytes));
    }

    [[nodiscard]] Table uploaded(std::span<const std::byte> bytes) const {
        return std::make_shared<Owned<cl_mem>>(context_.upload(bytes));
    }

    const std::byte *use(const Table &table) {
        const auto [known, added] = used_.try_emplace(table);
        if (added)
            known->second = arguments_.add(table->get());
        return Arguments::place(known->second, 0);
    }

    const Context &context_;
    Arguments &arguments_;
    std::map<Table, int32_t> used_;
};

// The plan of a struct's members holds for all buffers of one alignment, so it stays with the node.
struct MemberPlan {
    MemberPlan(const std::shared_ptr<Context> &context, const Transfer &transfer)
        : src(transfer.src.address), dst(transfer.dst.address),
          batch(context, std::array{&transfer}, {}) {}

    uintptr_t src, dst;
    OpenClBatch batch;
};

class OpenClMover final : public Mover {
public:
    explicit OpenClMover(OpenClDevice &device) : device_(device) {}

    void run(const Transfer &transfer, Stream &stream) const override {
        auto &queue = static_cast<CommandQueue &>(stream);
        const Node *const node = simt::large_struct_of(transfer);
        if (node != nullptr && !settings().general_kernel_only)
            run_as_members(*node, transfer, queue);
        else if (!run_alone(transfer, queue))
            prepare(std::array{&transfer}, {})->run(stream, {});
    }

    [[nodiscard]] std::unique_ptr<Batch> prepare(Transfers transfers,
                                                 const TargetTable &table) const override {
        return std::make_unique<OpenClBatch>(device_.attached(), transfers, table);
    }

private:
    void run_as_members(const Node &node, Transfer transfer, CommandQueue &queue) const {
        transfer.src = transfer.src.simplified(transfer.bytes);
        transfer.dst = transfer.dst.simplified(transfer.bytes);
        transfer.relocation = {0, 1};
        const uintptr_t src = transfer.src.address, dst = transfer.dst.address;
        const auto plan = kept_with<MemberPlan>(
            node, queue.context(),
            (transfer.dst.contiguous() ? 256 : 512) + src % 16 * 16 + dst % 16,
            [&] { return std::make_shared<MemberPlan>(device_.attached(), transfer); });
        plan->batch.run(queue, std::array{static_cast<int64_t>(src - plan->src),
                                          static_cast<int64_t>(dst - plan->dst)});
    }

    // False for a sort, and for a move of too many buffers.
    static bool run_alone(const Transfer &transfer, CommandQueue &queue) {
        Context &context = queue.context();
        Arguments arguments(Arguments::numbers);
        LoneTables tables(context, arguments);
        const simt::Launch move = simt::choose(
            arguments.add(transfer, context), tables,
            settings().general_kernel_only ? simt::Choice::general : simt::Choice::alone,
            simt::KernelSet::basic);
        if (settings().log)
            log_line(name_of(transfer.op), " of ", transfer.bytes, " bytes: kernel ",
                     simt::name_of(move.kernel()), ", width ", move.width(), ", on GPU ",
                     context.device.number());
        if (move.kernel() == simt::Kernel::ordered || arguments.count() > fewest_buffers)
            return false;

        const Owned<cl_mem> numbers = upload_numbers(tables.pageable, context);
        Arguments::Bound bound = arguments.bind(fewest_buffers, queue);
        bound.set(Arguments::numbers, numbers.get());
        const bool nests =
            move.kernel() == simt::Kernel::strided || move.kernel() == simt::Kernel::small_strided;
        KernelCall call(nests ? nest_kernel(context, move) : kernel_alone(context, move));
        if (nests) {
            call.add(bound.get(move.relocation.src), bound.get(move.relocation.dst),
                     std::array<uint64_t, 2>{move.src, move.dst});
        } else {
            bound.pass(call);
            call.add(simt::PlanTile{move.src, move.dst, 0, 0, move.relocation});
        }
        queue.launch(call.add_bytes(&move.job, job_argument_bytes(move)), move.tiles,
                     simt::block_threads);
        if (arguments.may_report())
            queue.reported();
        return true;
    }

    OpenClDevice &device_;
};

} // namespace

std::unique_ptr<Mover> make_mover(OpenClDevice &device) {
    return std::make_unique<OpenClMover>(device);
}

} // namespace sheaf::opencl
