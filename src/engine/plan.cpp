#include "engine/plan.hpp"

#include "engine/execute.hpp"
#include "engine/waves.hpp"
#include "support/settings.hpp"

namespace sheaf {
namespace {

constexpr size_t bindings_kept = 4;

// The launches of one wave on one GPU, as one.
struct Launch {
    Device *device = nullptr;
    std::unique_ptr<Batch> batch;
    std::vector<Device *> peers;
    Backend *shared_within = nullptr;
};

struct Wave {
    std::vector<Launch> launches;
    std::vector<RoutedTransfer> others;
};

Wave prepare(std::span<const RoutedTransfer *const> parts, std::span<Device *const> devices) {
    Wave wave;
    for (const RoutedTransfer *routed : parts)
        if (routed->route != Route::device)
            wave.others.push_back(*routed);
    for (Device *device : devices) {
        Launch launch;
        std::vector<Transfer> transfers;
        for (const RoutedTransfer *routed : parts) {
            if (routed->route != Route::device || routed->device != device)
                continue;
            transfers.push_back(routed->transfer);
            if (routed->peer != nullptr && std::ranges::count(launch.peers, routed->peer) == 0)
                launch.peers.push_back(routed->peer);
            if (routed->shared_within != nullptr)
                launch.shared_within = routed->shared_within;
        }
        if (transfers.empty())
            continue;
        launch.device = device;
        launch.batch = device->mover().prepare(transfers);
        wave.launches.push_back(std::move(launch));
    }
    return wave;
}

// The host does what a kernel would, with the words that the stream's earlier work leaves.
void run_selected(RoutedTransfer routed, Stream &stream, CallStreams &streams) {
    stream.wait();
    const auto read = [&](const uint32_t *word) {
        uint32_t value = 0;
        if (word != nullptr)
            stream.device().copy_now(&value, word, sizeof value);
        return value;
    };
    const Selector &selector = *routed.transfer.selector;
    routed.transfer = routed.transfer.in_phase(read(selector.phase));
    if (read(selector.cancelled) == 0)
        run_routed(routed, streams);
}

} // namespace

struct Plan::Binding {
    Buffers buffers;
    Locator locator; // what was asked, and what it said
    PointerQuery::Answers answers;
    std::vector<Wave> waves;
    std::vector<Device *> devices;
    std::vector<RoutedTransfer> with_peers; // whose access may since have been taken back
    bool captured = false;                  // a graph holds it, so it lives as long as the plan

    [[nodiscard]] bool still_holds(Locator now) const {
        for (const Wave &wave : waves)
            for (const Launch &launch : wave.launches)
                if (!launch.batch->usable())
                    return false;
        return now == locator &&
               std::ranges::all_of(
                   answers,
                   [&](const auto &answer) { return now.locate(answer.first) == answer.second; }) &&
               reaches_peers();
    }

    [[nodiscard]] bool reaches_peers() const {
        for (const RoutedTransfer &routed : with_peers)
            if (const bool reads = routed.src.device == routed.peer;
                !PointerQuery(locator, nullptr, nullptr)
                     .reached_by_peer(reads ? routed.transfer.src : routed.transfer.dst,
                                      routed.transfer.bytes, *routed.device,
                                      reads ? Access::read : Access::write))
                return false;
        return true;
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
            Transfer transfer = check(move);
            transfer.selector = move.selector;
            if (transfer.bytes > 0)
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
        if (parts[index].peer != nullptr)
            binding->with_peers.push_back(parts[index]);
        if (Device *const device = parts[index].device;
            device != nullptr && std::ranges::count(binding->devices, device) == 0)
            binding->devices.push_back(device);
    }
    for (const auto &wave : by_wave)
        binding->waves.push_back(prepare(wave, binding->devices));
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
    add_binding(std::move(buffers));
}

void Plan::add_binding(Buffers buffers) {
    bindings_.push_back(bind(std::move(buffers)));
    const auto droppable = [](const auto &binding) { return !binding->captured; };
    if (static_cast<size_t>(std::ranges::count_if(bindings_, droppable)) > bindings_kept)
        bindings_.erase(std::ranges::find_if(bindings_, droppable));
}

bool Plan::only_launches() {
    const std::scoped_lock lock(mutex_);
    const Binding &binding = *bindings_.back();
    return binding.with_peers.empty() &&
           std::ranges::all_of(binding.waves, [](const Wave &wave) { return wave.others.empty(); });
}

void Plan::run(CallStreams &streams) {
    const Queue *queue = streams.queue();
    const bool capturing = queue != nullptr && queue->capturing();
    std::shared_ptr<Binding> binding;
    {
        const std::scoped_lock lock(mutex_);
        // A run that blocks for its peers can afford to ask again.
        if (!capturing && streams.blocks_for_peers() && !bindings_.back()->reaches_peers())
            add_binding(bindings_.back()->buffers);
        binding = bindings_.back();
        binding->captured |= capturing;
    }
    for (Device *device : binding->devices)
        if (queue != nullptr && queue->device() != device)
            fail(SHEAF_ERR_ARGUMENT, "queue belongs to device ", device_number(queue->device()),
                 ", but the plan runs on GPU ", device->number());
    if (capturing)
        for (const Wave &wave : binding->waves) {
            for (const RoutedTransfer &routed : wave.others)
                refuse_if_captured(routed, streams);
            for (const Launch &launch : wave.launches)
                if (!launch.peers.empty() && streams.blocks_for_peers())
                    streams.refuse_capture("a move with a second GPU");
        }

    for (const Wave &wave : binding->waves) {
        for (const Launch &launch : wave.launches) {
            streams.before_shared_memory(launch.shared_within, launch.device);
            with_peers(launch.peers, *launch.device, streams,
                       [&](Stream &stream) { launch.batch->run(stream); });
        }
        for (const RoutedTransfer &routed : wave.others)
            if (routed.transfer.selector != nullptr)
                run_selected(routed, streams.stream(*planned_queue_->device()), streams);
            else
                run_routed(routed, streams);
        if (binding->devices.size() > 1) // no one stream orders the waves
            for (Device *device : binding->devices)
                streams.stream(*device).wait();
    }
}

} // namespace sheaf
