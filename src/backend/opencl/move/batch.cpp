#include "backend/opencl/move/batch.hpp"

#include "backend/simt/members.hpp"
#include "backend/simt/tile_table.hpp"
#include "support/checked.hpp"
#include "support/settings.hpp"

namespace sheaf::opencl {
namespace {

// A longer sort takes several rounds. Its workspace then fits the least allocation of any device.
constexpr int64_t most_sorted_slots = int64_t{1} << 21;
constexpr int64_t slot_bytes = 16, merged_of_thread = 8;

// All that a plan's jobs refer to lies in one buffer, and so takes one argument.
class PlanTables final : public simt::Descriptors {
public:
    const std::byte *of(const Node &node) override {
        const auto [known, added] = nodes_.try_emplace(&node);
        if (added)
            known->second = upload_bytes(simt::flatten(node));
        return known->second;
    }

    uint64_t append(std::span<const std::byte> bytes) {
        const size_t at = (contents.size() + 15) / 16 * 16;
        contents.resize(at);
        contents.insert(contents.end(), bytes.begin(), bytes.end());
        return at;
    }

    std::vector<std::byte> contents;

private:
    const std::byte *upload_bytes(std::span<const std::byte> bytes) override {
        return Arguments::place(Arguments::tables, append(bytes));
    }

    std::map<const Node *, const std::byte *> nodes_;
};

} // namespace

class OpenClBatch::Builder {
public:
    Builder(Context &context, std::list<Group> &groups) : context_(context), groups_(groups) {}

    // If its buffers are too many for one launch, its transfers run one after another.
    void add_table(const TargetTable &given) {
        TargetTable table = given;
        Group &group = open();
        const auto fits = [&](Transfer &transfer) {
            transfer = group.arguments.add(transfer, context_);
            return group.arguments.count() <= most_buffers(context_.limits);
        };
        if (std::ranges::all_of(table.transfers, fits)) {
            group.table = simt::upload_table(table, tables);
            return;
        }
        group.arguments.truncate(Arguments::tables);
        for (Transfer transfer : given.transfers) {
            transfer.overlap = Overlap::own_targets_may;
            add(transfer);
            close();
        }
    }

    void add(const Transfer &transfer) {
        const int32_t before = open().arguments.count();
        Transfer local = open().arguments.add(transfer, context_);
        if (open().arguments.count() > most_buffers(context_.limits)) {
            open().arguments.truncate(before);
            close();
            local = open().arguments.add(transfer, context_);
            if (open().arguments.count() > most_buffers(context_.limits))
                fail(SHEAF_ERR_LIMIT, "one move uses more buffers than a kernel of GPU ",
                     context_.device.number(), " takes");
        }
        if (tiled_.add_if_known(local))
            return;
        const simt::Launch launch = simt::choose(
            local, tables,
            settings().general_kernel_only ? simt::Choice::general : simt::Choice::in_plan,
            simt::KernelSet::basic);
        if (launch.kernel() != simt::Kernel::ordered)
            return tiled_.add(launch, local);
        const simt::DeviceTable::Move move{launch.job.elements, launch.src, launch.dst,
                                           launch.selector, launch.relocation};
        open().sorts.push_back({tables.upload(std::span(&move, 1)), launch.ordering, launch.tiles});
    }

    void close() {
        if (!std::exchange(is_open_, false))
            return;
        Group &group = groups_.back();
        group.capacity = capacity_for(group.arguments.count(), context_.limits);
        if (!group.sorts.empty())
            ordered_kernels(context_, group.capacity);
        const simt::Launches tiled = std::exchange(tiled_, {});
        const simt::TileTable table(tiled);
        group.tiles = group.table.tile_count + std::ssize(table.tiles());
        if (group.tiles == 0)
            return;
        // The work-groups of a target table read the first job too.
        const simt::PlanJob none{};
        group.tiles_at = tables.append(std::as_bytes(table.tiles()));
        group.jobs_at =
            tables.append(std::as_bytes(table.jobs().empty() ? std::span(&none, 1) : table.jobs()));
        group.kernel = &plan_kernel(context_, tiled.shapes(), group.tiles,
                                    group.table.tile_count > 0, group.capacity);
    }

    PlanTables tables;

private:
    Group &open() {
        return std::exchange(is_open_, true) ? groups_.back() : groups_.emplace_back();
    }

    Context &context_;
    std::list<Group> &groups_;
    bool is_open_ = false;
    simt::Launches tiled_;
};

OpenClBatch::OpenClBatch(const std::shared_ptr<Context> &context, Transfers transfers,
                         const TargetTable &table)
    : context_(context) {
    Builder builder(*context, groups_);
    if (!table.transfers.empty())
        builder.add_table(table);
    for (const Transfer *transfer : transfers) {
        if (simt::large_struct_of(*transfer) == nullptr || settings().general_kernel_only) {
            builder.add(*transfer);
            continue;
        }
        std::vector<Transfer> members;
        simt::append_members(*transfer, members);
        for (const Transfer &member : members)
            builder.add(member);
    }
    builder.close();
    pageable_ = builder.tables.pageable;
    if (!builder.tables.contents.empty())
        tables_ = context->upload(builder.tables.contents);
}

void OpenClBatch::run(Stream &stream, Displacements displacements) {
    auto &queue = static_cast<CommandQueue &>(stream);
    if (context_.lock().get() != &queue.context())
        fail(SHEAF_ERR_ARGUMENT, "the plan was made for another OpenCL context than the queue's");
    const Owned<cl_mem> numbers = upload_numbers(pageable_, queue.context());
    for (const Group &group : groups_) {
        if (settings().log)
            log_line("plan of ", group.tiles, " tiles: kernel plan, and ", group.sorts.size(),
                     " ordered moves");
        Arguments::Bound bound = group.arguments.bind(group.capacity, queue, displacements);
        bound.set(Arguments::numbers, numbers.get());
        bound.set(Arguments::tables, tables_.get());
        if (group.kernel != nullptr) {
            KernelCall call(*group.kernel);
            bound.pass(call);
            queue.launch(call.add(group.tiles_at, group.jobs_at, group.table), group.tiles,
                         simt::block_threads);
        }
        for (const Group::Sort &sort : group.sorts)
            run_sort(group, sort, bound, queue);
        if (group.arguments.may_report())
            queue.reported();
    }
}

void OpenClBatch::run_sort(const Group &group, const Group::Sort &sort,
                           const Arguments::Bound &bound, CommandQueue &queue) {
    const OrderedKernels kernels = ordered_kernels(queue.context(), group.capacity);
    const auto array_bytes =
        static_cast<uint64_t>(std::min(sort.slots, most_sorted_slots) * slot_bytes);
    const std::unique_ptr<PoolBuffer> borrowed = queue.borrow(slot_bytes + 2 * array_bytes);
    cl_mem workspace =
        device_buffer_at(reinterpret_cast<uintptr_t>(borrowed->bytes().data()), queue.context())
            ->handle();
    for (int64_t first = 0; first < sort.slots; first += most_sorted_slots) {
        const auto count = static_cast<uint32_t>(std::min(most_sorted_slots, sort.slots - first));
        uint64_t slots_at = slot_bytes, other_at = slots_at + array_bytes;
        const auto launch = [&](const KernelCall &call, int64_t of_thread) {
            queue.launch(call, divide_up(count, of_thread * simt::block_threads),
                         simt::block_threads);
        };
        const auto on_each_slot = [&](Kernel &kernel) {
            KernelCall call(kernel);
            bound.pass(call);
            launch(call.add(sort.move, sort.ordering, first, count, workspace, slots_at), 1);
        };
        on_each_slot(kernels.make_keys);
        launch(KernelCall(kernels.sort_few).add(workspace, slots_at, count), merged_of_thread);
        for (uint32_t sorted = merged_of_thread; sorted < count; sorted *= 2) {
            launch(KernelCall(kernels.merge).add(workspace, slots_at, other_at, count, sorted),
                   merged_of_thread);
            std::swap(slots_at, other_at);
        }
        if (sort.ordering.may_straddle)
            on_each_slot(kernels.find_straddles);
        on_each_slot(kernels.fold);
    }
}

} // namespace sheaf::opencl
