#include "streams.hpp"

#include <deque>
#include <map>

namespace sheaf::python {

// The GIL guards it.
class Stream {
public:
    struct Kept {
        std::shared_ptr<const Arrays> arrays;
        nb::object stream_object;
    };

    Stream(uintptr_t native, Queue borrowed) : handle(native), queue(std::move(borrowed)) {}

    // An event costs more than a small move, so one serves many of those.
    void keep(Kept kept, bool at_once) {
        if (unmarked_.empty() || unmarked_.back().arrays != kept.arrays)
            unmarked_.push_back(std::move(kept));
        if (std::vector<Kept> released; at_once || unmarked_.size() % 16 == 0)
            release(released);
    }

    // The caller destroys them, since that can run any Python code.
    void release(std::vector<Kept> &released) {
        const auto let_go = [&](std::vector<Kept> &kept) {
            std::ranges::move(kept, std::back_inserter(released));
            kept.clear();
        };
        // A stream that is being captured refuses the test, and keeps its arrays for now.
        if (int idle = 0; !unmarked_.empty() && sheaf_queue_test(queue, &idle) == SHEAF_SUCCESS) {
            if (idle != 0)
                let_go(unmarked_);
            else if (sheaf_event event = nullptr;
                     sheaf_event_record(queue, &event) == SHEAF_SUCCESS)
                marked_.emplace_back(Event(event), std::exchange(unmarked_, {}));
        }
        // A GPU that has failed runs no more.
        for (int done = 0; !marked_.empty(); marked_.pop_front()) {
            if (sheaf_event_test(marked_.front().first, &done) == SHEAF_SUCCESS && done == 0)
                break;
            let_go(marked_.front().second);
        }
    }

    [[nodiscard]] bool keeps_any() const { return !unmarked_.empty() || !marked_.empty(); }

    const uintptr_t handle;
    const Queue queue;

private:
    std::vector<Kept> unmarked_;
    std::deque<std::pair<Event, std::vector<Kept>>> marked_;
};

namespace {

constexpr uintptr_t legacy_stream = 1, per_thread_stream = 2;

// By device and handle.
auto &streams() {
    static auto &all = *new std::map<std::pair<int, uintptr_t>, std::shared_ptr<Stream>>;
    return all;
}

uintptr_t handle_of(nb::handle stream) {
    static const auto *const ask =
        new nb::object(nb::module_::import_("sheaf._libraries").attr("stream_handle"));
    static const nb::handle of_cupy = interned("ptr");
    uintptr_t handle = 0;
    if (!nb::try_cast(stream, handle, false) &&
        !nb::try_cast(nb::getattr(stream, of_cupy, nb::none()), handle, false))
        handle = nb::cast<uintptr_t>((*ask)(stream));
    return handle == legacy_stream ? 0 : handle;
}

// `gpu` is null for work on the host's arrays.
std::shared_ptr<Stream> stream_for(const Arrays::OnGpu *gpu, uintptr_t handle) {
    const auto borrow = [&] { return Queue::from_cuda_stream(reinterpret_cast<void *>(handle)); };
    if (gpu != nullptr)
        if (const auto found = streams().find({gpu->device, handle}); found != streams().end())
            return found->second;
    Queue queue = borrow();
    // A default stream is that of the current device.
    if (gpu != nullptr && handle <= per_thread_stream && queue.device() != gpu->device)
        gpu->library->python.attr("on_device")(gpu->example,
                                               nb::cpp_function([&] { queue = borrow(); }));
    if (streams().size() >= 64)
        std::erase_if(streams(), [](const auto &entry) {
            return entry.second.use_count() == 1 && !entry.second->keeps_any();
        });
    const std::pair key(queue.device(), handle);
    return streams()
        .try_emplace(key, std::make_shared<Stream>(handle, std::move(queue)))
        .first->second;
}

void wait_for(const Queue &queue) {
    poll([&] { return queue.done(); });
}

} // namespace

void Arrays::add(const Array &array) {
    owners.push_back(array.owner);
    on_host |= !array.on_gpu();
    large |= array.size() * array.element->bytes >= 1 << 20;
    if (array.on_gpu() && std::ranges::none_of(gpus, [&](const OnGpu &known) {
            return known.library == array.library && known.device == array.device;
        }))
        gpus.push_back({array.library, array.device, array.owner->source});
}

void Arrays::add(const Moves &moves) {
    owners.reserve(owners.size() + 2 * moves.size());
    for (const Move &move : moves) {
        add(move.dst.array);
        add(move.src.array);
    }
}

Ordering::Ordering(std::shared_ptr<const Arrays> arrays, nb::handle given_stream)
    : arrays_(std::move(arrays)), given_(!given_stream.is_none()) {
    if (given_) {
        stream_object_ = nb::borrow(given_stream);
        stream_ = stream_for(arrays_->gpus.empty() ? nullptr : arrays_->gpus.data(),
                             handle_of(given_stream));
    }
    for (const Arrays::OnGpu &gpu : arrays_->gpus) {
        const nb::object &ask = gpu.library->current_stream;
        nb::object object = ask.is_none() ? nb::object(nb::int_(0)) : ask(gpu.device);
        std::shared_ptr<Stream> current = stream_for(&gpu, handle_of(object));
        if (!stream_) {
            stream_object_ = std::move(object);
            stream_ = std::move(current);
        } else if (current != stream_) {
            stream_->queue.wait_event(current->queue.record());
            others_.push_back(std::move(current));
        }
    }
    // The library would wait too, for pageable memory, but would not answer Ctrl-C.
    if (stream_ && !given_ && arrays_->on_host)
        wait_for(stream_->queue);
}

sheaf_queue Ordering::queue() const {
    static const auto *const host = new Queue(Queue::host());
    return stream_ ? stream_->queue : *host;
}

void Ordering::end() const {
    if (!stream_)
        return;
    if (!given_ && arrays_->on_host) {
        try {
            return wait_for(stream_->queue);
        } catch (...) {
            keep_arrays();
            throw;
        }
    }
    keep_arrays();
    if (!given_)
        for (const std::shared_ptr<Stream> &other : others_)
            other->queue.wait_event(stream_->queue.record());
}

void Ordering::keep_arrays() const {
    if (!stream_)
        return;
    // These libraries lend freed memory only to later work of the same stream. Holding it back
    // would make them run out sooner.
    if (stream_->handle == 0 && others_.empty() && !arrays_->on_host &&
        std::ranges::none_of(arrays_->gpus, [](const Arrays::OnGpu &gpu) {
            return gpu.library->current_stream.is_none();
        }))
        return;
    // Later, a bare handle may be destroyed, and the thread may be another.
    const bool last_chance = (given_ && nb::isinstance<nb::int_>(stream_object_)) ||
                             stream_->handle == per_thread_stream;
    stream_->keep({arrays_, stream_object_}, last_chance || arrays_->large);
}

sheaf_status run_moves(const Moves &moves, sheaf_queue queue) {
    for (const Move &move : moves) {
        const sheaf_move described = move.describe();
        if (const sheaf_status status = sheaf_move_run(&described, queue); status != SHEAF_SUCCESS)
            return status;
    }
    return SHEAF_SUCCESS;
}

void release_arrays() {
    std::vector<Stream::Kept> released;
    for (const auto &entry : streams())
        entry.second->release(released);
}

} // namespace sheaf::python
