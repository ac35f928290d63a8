#include "engine/plan.hpp"

#include "engine/execute.hpp"
#include "engine/overlaps/order.hpp"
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

Wave prepare(std::span<const RoutedTransfer *const> parts, std::span<Device *const> devices,
             std::map<Device *, TargetTable> tables) {
    Wave wave;
    for (const RoutedTransfer *routed : parts)
        if (routed->route != Route::device)
            wave.others.push_back(*routed);
    for (Device *device : devices) {
        Launch launch;
        std::vector<const Transfer *> transfers;
        for (const RoutedTransfer *routed : parts) {
            if (routed->route != Route::device || routed->device != device)
                continue;
            launch.device = device;
            if (routed->transfer.overlap != Overlap::in_table)
                transfers.push_back(&routed->transfer);
            if (routed->peer != nullptr && std::ranges::count(launch.peers, routed->peer) == 0)
                launch.peers.push_back(routed->peer);
            if (routed->shared_within != nullptr)
                launch.shared_within = routed->shared_within;
        }
        if (launch.device == nullptr)
            continue;
        launch.batch = device->mover().prepare(transfers, tables[device]);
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
                                      reads ? routed.transfer.bytes : routed.transfer.dst_bytes(),
                                      *routed.device, reads ? Access::read : Access::write))
                return false;
        return true;
    }
};

Plan::Plan(std::vector<Move> moves, Queue *queue, std::vector<Allocation> own, bool outlives_runs)
    : moves_(std::move(moves)), own_(std::move(own)), outlives_runs_(outlives_runs) {
    settings();
    CallStreams(queue).refuse_capture("creating a plan");
    if (queue != nullptr)
        planned_queue_ = Queue::naming(queue->device());
    Buffers buffers;
    reserve_in_huge_pages(buffers, moves_.size());
    for (Move &move : moves_) {
        buffers.push_back({{move.src.buffer, bind_list(move.src.indices, nullptr, queue)},
                           {move.dst.buffer, bind_list(move.dst.indices, &move, queue)}});
        for (Operand *operand : {&move.src, &move.dst})
            if (operand->type != nullptr)
                operand->type =
                    &types_.try_emplace(operand->type->identity(), *operand->type).first->second;
    }
    bindings_.push_back(bind(std::move(buffers)));
}

Plan::~Plan() = default;

std::shared_ptr<const Plan::BoundList> Plan::bind_list(const IndexList &list, const Move *into,
                                                       const Queue *queue) {
    if (list.values.width == 0)
        return nullptr;
    auto bound = std::make_shared<BoundList>(BoundList{list});
    if (into != nullptr)
        read_constant(*bound, *into, queue);
    return bound;
}

// Only a GPU's arithmetic needs to know its targets.
void Plan::read_constant(BoundList &dst, const Move &move, const Queue *queue) {
    const IndexList &list = dst.list;
    const Locator locator = locator_for(queue);
    if (!list.constant || list.consecutive() || list.known != nullptr || move.dst.count <= 0 ||
        !locator)
        return;
    Device *const device = locator.locate(reinterpret_cast<uintptr_t>(list.values.values)).device;
    if (device == nullptr)
        return;
    if (queue == nullptr)
        device->default_stream()->wait();
    else if (Stream *stream = queue->capturable())
        stream->wait();
    if (move.op == SHEAF_REPLACE)
        return;
    dst.known.resize(static_cast<size_t>(move.dst.count * list.values.width));
    device->copy_now(dst.known.data(), list.values.values, dst.known.size());
    dst.list.known = dst.known.data();
}

std::shared_ptr<Plan::Binding> Plan::bind(Buffers buffers) const {
    auto binding = std::make_shared<Binding>();
    binding->locator = locator_for(planned_queue_.get());
    Router router(planned_queue_.get(), false, &binding->answers);
    router.assume(own_);
    std::vector<RoutedTransfer> parts;
    reserve_in_huge_pages(parts, moves_.size());
    for (size_t index = 0; index < moves_.size(); ++index) {
        Move move = moves_[index];
        const auto &[src, dst] = buffers[index];
        move.src.buffer = src.buffer;
        move.src.indices = src.list();
        move.dst.buffer = dst.buffer;
        move.dst.indices = dst.list();
        try {
            Transfer transfer = check(move);
            transfer.selector = move.selector;
            transfer.relocation = move.relocation;
            if (move.apart)
                transfer.overlap = Overlap::none;
            if (transfer.bytes > 0)
                router.add_parts(transfer, parts);
        } catch (const Failure &failure) {
            fail(failure.status(), "moves[", index, "]: ", failure.what());
        }
    }

    std::vector<std::vector<const RoutedTransfer *>> by_wave;
    PlanOrder order = order_overlaps(parts);
    for (size_t index = 0; index < parts.size(); ++index) {
        const size_t wave = order.waves[index];
        by_wave.resize(std::max(by_wave.size(), wave + 1));
        by_wave[wave].push_back(&parts[index]);
        if (parts[index].peer != nullptr)
            binding->with_peers.push_back(parts[index]);
        if (Device *const device = parts[index].device;
            device != nullptr && std::ranges::count(binding->devices, device) == 0)
            binding->devices.push_back(device);
    }
    for (const auto &wave : by_wave)
        binding->waves.push_back(prepare(wave, binding->devices, std::exchange(order.tables, {})));
    for (const Wave &wave : binding->waves)
        for (const Launch &launch : wave.launches)
            launch.batch->outlives_runs = outlives_runs_;
    binding->buffers = std::move(buffers);
    return binding;
}

void Plan::rebind(NewSides src, NewSides dst, const Queue *queue) {
    const std::scoped_lock lock(mutex_);
    Buffers buffers = bindings_.back()->buffers;
    const auto take = [&](BoundSide &side, NewSides given, size_t index, const Move *into) {
        if (given.buffers != nullptr)
            side.buffer = given.buffers[index];
        if (given.lists == nullptr || given.lists[index] == nullptr)
            return;
        if (!side.bound)
            fail(SHEAF_ERR_ARGUMENT, into != nullptr ? "dst_indices[" : "src_indices[", index,
                 "] is given, but that side has no index list");
        side.bound = bind_list(*given.lists[index], into, queue);
    };
    for (size_t index = 0; index < buffers.size(); ++index) {
        take(buffers[index].first, src, index, nullptr);
        take(buffers[index].second, dst, index, &moves_[index]);
    }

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
    if (static_cast<size_t>(std::ranges::count_if(bindings_, droppable)) <= bindings_kept)
        return;
    const auto oldest = std::ranges::find_if(bindings_, droppable);
    if (outlives_runs_)
        dropped_.push_back(*oldest);
    bindings_.erase(oldest);
}

bool Plan::only_launches() {
    const std::scoped_lock lock(mutex_);
    const Binding &binding = *bindings_.back();
    return binding.with_peers.empty() &&
           std::ranges::all_of(binding.waves, [](const Wave &wave) { return wave.others.empty(); });
}

void Plan::run(CallStreams &streams, Displacements displacements) {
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
                       [&](Stream &stream) { launch.batch->run(stream, displacements); });
        }
        for (const RoutedTransfer &routed : wave.others)
            if (routed.transfer.selector != nullptr)
                run_selected(routed.displaced(displacements),
                             streams.stream(*planned_queue_->device()), streams);
            else
                run_routed(routed.displaced(displacements), streams);
        if (binding->devices.size() > 1) // no one stream orders the waves
            for (Device *device : binding->devices)
                streams.stream(*device).wait();
    }
}

} // namespace sheaf
