// Two host ranks of one node: each packs into the other's segment and counts there how far it has
// come, so that the unpack follows close behind.
#include "mpi/transport/link.hpp"
#include "mpi/transport/segment.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <optional>

namespace sheaf::mpi {
namespace {

// The counter has the segment's first lines to itself.
constexpr int64_t counter_bytes = 256;

std::atomic_ref<int64_t> counter_in(const Segment &segment) {
    return std::atomic_ref(*reinterpret_cast<int64_t *>(segment.data()));
}

class ShmLink final : public DirectLink {
public:
    explicit ShmLink(LinkSetup setup) : setup_(std::move(setup)) {}

    Handshake begin_handshake(uint64_t nonce) override {
        const int64_t bytes = counter_bytes + int64_t{phases} * pitch(setup_.in);
        mine_.emplace(bytes, nonce);
        return {bytes, nonce, {}, getpid(), mine_->descriptor()};
    }

    void accept(const Handshake &handshake) override {
        theirs_.emplace(handshake.bytes, handshake.nonce, handshake.process, handshake.descriptor);
    }

    void seal() override { mine_->close(); }

    [[nodiscard]] std::byte *send_buffer(size_t phase) const override {
        return theirs_->data() + counter_bytes + static_cast<int64_t>(phase) * pitch(setup_.out);
    }
    [[nodiscard]] std::byte *receive_buffer(size_t phase) const override {
        return mine_->data() + counter_bytes + static_cast<int64_t>(phase) * pitch(setup_.in);
    }

    void begin_step() override { ++step_; }

    bool advance(int64_t packed, bool /*unpacked*/) override {
        if (const int64_t count = origin(setup_.out) + std::min(packed, setup_.out.bytes);
            count > told_)
            counter_in(*theirs_).store(told_ = count, std::memory_order_release);
        return packed >= setup_.out.bytes && arrived() >= setup_.in.bytes;
    }

    // Negative until the peer begins this step, and too large once it begins the next.
    [[nodiscard]] int64_t arrived() const override {
        return counter_in(*mine_).load(std::memory_order_acquire) - origin(setup_.in);
    }

private:
    // A step counts its bytes, and one more for beginning.
    [[nodiscard]] int64_t origin(const PackedLayout &layout) const {
        return step_ * (layout.bytes + 1) + 1;
    }

    LinkSetup setup_;
    std::optional<Segment> mine_, theirs_;
    int64_t step_ = -1, told_ = 0;
};

} // namespace

std::unique_ptr<DirectLink> shm_link(const LinkSetup &setup) {
    return std::make_unique<ShmLink>(setup);
}

} // namespace sheaf::mpi
