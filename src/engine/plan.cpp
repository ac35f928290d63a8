#include "engine/plan.hpp"

#include "engine/execute.hpp"
#include "engine/waves.hpp"
#include "support/settings.hpp"

namespace sheaf {
namespace {

constexpr size_t bindings_kept = 4;

struct Wave {
    std::vector<std::pair<Device *, std::unique_ptr<Batch>>> batches;
    std::vector<RoutedTransfer> others;
};

Wave prepare(std::span<const RoutedTransfer *const> parts) {
    Wave wave;
    std::map<Device *, std::vector<Transfer>> launched;
    for (const RoutedTransfer *routed : parts)
        if (routed->route == Route::device)
            launched[routed->device].push_back(routed->transfer);
        else
            wave.others.push_back(*routed);
    for (const auto &[device, transfers] : launched)
        wave.batches.emplace_back(device, device->mover().prepare(transfers));
    return wave;
}

} // namespace

struct Plan::Binding {
    Buffers buffers;
    Locator locator; // what was asked, and what it said
    PointerQuery::Answers answers;
    std::vector<Wave> waves;
    std::vector<Device *> devices;
    bool captured = false; // a graph holds it, so it lives as long as the plan

    [[nodiscard]] bool still_holds(Locator now) const {
        for (const Wave &wave : waves)
            for (const auto &[device, batch] : wave.batches)
                if (!batch->usable())
                    return false;
        return now == locator && std::ranges::all_of(answers, [&](const auto &answer) {
                   return now.locate(answer.first) == answer.second;
               });
    }
};

Plan::Plan(std::vector<Move> moves, Queue *queue, std::vector<Allocation> own)
    : moves_(std::move(moves)), own_(std::move(own)) {
    settings();
    CallStreams(queue).refuse_capture("creating a plan");
    if (queue != nullptr)
        planned_queue_ = Queue::naming(queue->device());
    Buffers buffers;
    for (Move &move : moves_) {
        buffers.emplace_back(move.src.buffer, move.dst.buffer);
        for (Operand *operand : {&move.src, &move.dst})
            if (operand->type != nullptr)
                operand->type = &types_.try_emplace(operand->type, *operand->type).first->second;
    }
    bindings_.push_back(bind(std::move(buffers)));
}

Plan::~Plan() = default;

std::shared_ptr<Plan::Binding> Plan::bind(Buffers buffers) const {
    auto binding = std::make_shared<Binding>();
    binding->locator = locator_for(planned_queue_.get());
    Router router(planned_queue_.get(), false, &binding->answers);
    router.assume(own_);
    std::vector<RoutedTransfer> parts;
    std::vector<Transfer> transfers;
    for (size_t index = 0; index < moves_.size(); ++index) {
        Move move = moves_[index];
        std::tie(move.src.buffer, move.dst.buffer) = buffers[index];
        try {
            if (const Transfer transfer = check(move); transfer.bytes > 0)
                for (const RoutedTransfer &routed : router.parts(transfer)) {
                    parts.push_back(routed);
                    transfers.push_back(routed.transfer);
                }
        } catch (const Failure &failure) {
            fail(failure.status(), "moves[", index, "]: ", failure.what());
        }
    }

    std::vector<std::vector<const RoutedTransfer *>> by_wave;
    const std::vector<size_t> waves = assign_waves(transfers);
    for (size_t index = 0; index < parts.size(); ++index) {
        by_wave.resize(std::max(by_wave.size(), waves[index] + 1));
        by_wave[waves[index]].push_back(&parts[index]);
        if (Device *const device = parts[index].device;
            device != nullptr && std::ranges::count(binding->devices, device) == 0)
            binding->devices.push_back(device);
    }
    for (const auto &wave : by_wave)
        binding->waves.push_back(prepare(wave));
    binding->buffers = std::move(buffers);
    return binding;
}

void Plan::rebind(const void *const *src, const void *const *dst) {
    const std::scoped_lock lock(mutex_);
    Buffers buffers = bindings_.back()->buffers;
    for (size_t index = 0; index < buffers.size(); ++index)
        buffers[index] = {src != nullptr ? src[index] : buffers[index].first,
                          dst != nullptr ? dst[index] : buffers[index].second};

    const auto known = std::ranges::find_if(bindings_, [&](const auto &binding) {
        return binding->buffers == buffers &&
               binding->still_holds(locator_for(planned_queue_.get()));
    });
    if (known != bindings_.end()) {
        std::rotate(known, known + 1, bindings_.end());
        return;
    }
    bindings_.push_back(bind(std::move(buffers)));
    const auto droppable = [](const auto &binding) { return !binding->captured; };
    if (static_cast<size_t>(std::ranges::count_if(bindings_, droppable)) > bindings_kept)
        bindings_.erase(std::ranges::find_if(bindings_, droppable));
}

void Plan::run(CallStreams &streams) {
    const Queue *queue = streams.queue();
    const bool capturing = queue != nullptr && queue->capturing();
    std::shared_ptr<Binding> binding;
    {
        const std::scoped_lock lock(mutex_);
        binding = bindings_.back();
        binding->captured |= capturing;
    }
    for (Device *device : binding->devices)
        if (queue != nullptr && queue->device() != device)
            fail(SHEAF_ERR_ARGUMENT, "queue belongs to device ", device_number(queue->device()),
                 ", but the plan runs on GPU ", device->number());
    if (capturing)
        for (const Wave &wave : binding->waves)
            for (const RoutedTransfer &routed : wave.others)
                refuse_if_captured(routed, streams);

    for (const Wave &wave : binding->waves) {
        for (const auto &[device, batch] : wave.batches)
            batch->run(streams.stream(*device));
        for (const RoutedTransfer &routed : wave.others)
            run_routed(routed, streams);
        if (binding->devices.size() > 1) // no one stream orders the waves
            for (Device *device : binding->devices)
                streams.stream(*device).wait();
    }
}

} // namespace sheaf
