// Moves between memories that no one processor or GPU reaches: one end packs parts into a ring of
// pinned slots while the other unpacks them.
#include "backend/host/host.hpp"
#include "engine/execute.hpp"

#include <array>

namespace sheaf {
namespace {

constexpr size_t most_slots = 4;
constexpr int64_t bulk_bytes = 4 << 20;

// A GPU's stream, or this thread.
class End {
public:
    End(Stream *stream, bool by_engine) : stream_(stream), by_engine_(by_engine) {}
    End(const End &) = delete;
    End &operator=(const End &) = delete;

    // The slots go back to the pool after a failure too, and no kernel may still use them.
    ~End() {
        try {
            if (std::uncaught_exceptions() > 0)
                wait();
        } catch (...) { // NOLINT(bugprone-empty-catch): the first failure is the one to report
        }
    }

    [[nodiscard]] bool asynchronous() const { return stream_ != nullptr; }

    void start(const Transfer &half, size_t slot, bool bulk) {
        if (stream_ == nullptr)
            return bulk ? host::run_bulk(half) : host::run(half);
        if (by_engine_)
            stream_->copy(half.dst.pointer() + half.dst.offset,
                          half.src.pointer() + half.src.offset, static_cast<size_t>(half.bytes));
        else
            gpu().mover.run(half, *stream_);
        done_[slot] = stream_->record();
    }

    void await(size_t slot) {
        if (done_[slot])
            done_[slot]->wait();
    }

    void wait() {
        if (stream_ != nullptr)
            stream_->wait();
    }

private:
    Stream *stream_;
    bool by_engine_;
    std::array<std::unique_ptr<Event>, most_slots> done_;
};

} // namespace

void run_staged(const RoutedTransfer &routed, CallStreams &streams) {
    // First, so that the slots are not held while earlier work runs.
    streams.stream(routed.device).wait();
    const auto stream_of = [&](MemoryType memory) {
        return !memory.on_gpu()
                   ? nullptr
                   : &streams.stream(memory.kind == SHEAF_MEMORY_DEVICE ? memory.device
                                                                        : routed.device);
    };
    staged_copy(routed.transfer, stream_of(routed.src), stream_of(routed.dst), routed.device,
                false);
}

void staged_copy(const Transfer &transfer, Stream *packer, Stream *unpacker, int device,
                 bool by_engine) {
    const std::unique_ptr<PoolBuffer> slab = gpu().memory.acquire_staging(device);
    // The engine serves several threads, whose calls queue up in the driver, so it gets fewer.
    const size_t slots = by_engine ? 2 : most_slots;
    const size_t slot_bytes = slab->bytes().size() / slots / 256 * 256;
    const auto buffer = [&](size_t slot) { return &slab->bytes()[slot * slot_bytes]; };

    End producer(packer, by_engine), consumer(unpacker, by_engine);
    const size_t lead = producer.asynchronous() ? slots : 1;
    const bool bulk = transfer.bytes >= bulk_bytes;
    std::array<Transfer, most_slots> parts;
    int64_t position = 0;
    for (size_t produced = 0, consumed = 0; position < transfer.bytes || consumed < produced;
         ++consumed) {
        for (; produced - consumed < lead && position < transfer.bytes; ++produced) {
            const size_t slot = produced % slots;
            parts[slot] = transfer.chunk(position, static_cast<int64_t>(slot_bytes));
            position += parts[slot].bytes;
            consumer.await(slot);
            producer.start(parts[slot].packing_into(buffer(slot)), slot, bulk);
        }
        const size_t slot = consumed % slots;
        producer.await(slot);
        consumer.start(parts[slot].unpacking_from(buffer(slot)), slot, bulk);
    }
    consumer.wait();
}

} // namespace sheaf
