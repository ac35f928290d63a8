#include "engine/staging/staged_copy.hpp"

#include "backend/host/host.hpp"
#include "backend/interface/device.hpp"
#include "engine/staging/bounce.hpp"
#include "engine/staging/ring.hpp"

namespace sheaf {
namespace {

constexpr int64_t bulk_bytes = 4 << 20;

using Slot = Ring<Transfer>::Slot;

// A GPU's stream, or this thread.
class End {
public:
    End(Stream *stream, bool by_engine, bool bulk)
        : stream_(stream), by_engine_(by_engine), bulk_(bulk) {}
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

    // Once the other end is done with the slot.
    void start(const Transfer &half, PinnedSide pinned, Slot &slot) {
        slot.wait();
        if (stream_ == nullptr) {
            slot.last_use.reset();
            return bulk_ ? host::run_bulk(half) : host::run(half);
        }
        if (by_engine_)
            stream_->copy(half.dst.pointer() + half.dst.offset,
                          half.src.pointer() + half.src.offset, static_cast<size_t>(half.bytes));
        else if (stream_->device().capabilities.reaches_pinned)
            stream_->device().mover().run(half, *stream_);
        else
            run_bounced(half, pinned, *stream_);
        slot.last_use = stream_->record();
    }

    void wait() {
        if (stream_ != nullptr)
            stream_->wait();
    }

private:
    Stream *stream_;
    bool by_engine_, bulk_;
};

// Neither backend's kernels reach the other's pinned memory.
void between_backends(const Transfer &transfer, Stream *packer, Stream *unpacker) {
    const auto between = pageable_buffer(static_cast<size_t>(std::min(transfer.bytes, bulk_bytes)));
    for (int64_t done = 0; done < transfer.bytes;) {
        const Transfer part = transfer.chunk(done, bulk_bytes);
        staged_copy(part.packing_into(between->bytes().data()), packer, nullptr, false);
        staged_copy(part.unpacking_from(between->bytes().data()), nullptr, unpacker, false);
        done += part.bytes;
    }
}

} // namespace

void staged_copy(const Transfer &transfer, Stream *packer, Stream *unpacker, bool by_engine) {
    Device &device = (packer != nullptr ? packer : unpacker)->device();
    if (unpacker != nullptr && &unpacker->device().backend() != &device.backend())
        return between_backends(transfer, packer, unpacker);

    const std::unique_ptr<PoolBuffer> pinned = device.pool().acquire_staging();
    // The engine serves several threads, whose calls queue up in the driver, so it gets fewer.
    const int64_t slots = by_engine ? 2 : 4;
    const int64_t slot_bytes = std::ssize(pinned->bytes()) / slots / 256 * 256;
    Ring<Transfer> ring(pinned->bytes().data(), slots, slot_bytes);

    const bool bulk = transfer.bytes >= bulk_bytes;
    End producer(packer, by_engine, bulk), consumer(unpacker, by_engine, bulk);
    for (int64_t position = 0; position < transfer.bytes || !ring.empty();) {
        // A GPU packs ahead. This thread hands each part on at once.
        while (position < transfer.bytes && (packer != nullptr ? !ring.full() : ring.empty())) {
            Slot &slot = ring.push();
            slot.contents = transfer.chunk(position, slot_bytes);
            position += slot.contents.bytes;
            producer.start(slot.contents.packing_into(slot.memory), PinnedSide::dst, slot);
        }
        Slot &slot = ring.pop();
        consumer.start(slot.contents.unpacking_from(slot.memory), PinnedSide::src, slot);
    }
    consumer.wait();
}

} // namespace sheaf
