// Two host ranks of one node: each packs into the other's segment and counts in the other's flags
// how far it has come, so that the unpack follows close behind.
#include "mpi/transport/link.hpp"

#include <algorithm>

namespace sheaf::mpi {
namespace {

class ShmLink final : public DirectLink {
public:
    using DirectLink::DirectLink;

    void begin_step() override { ++step_; }

    void signal_from_host() override {
        *direct_.buffers->phase_word() = static_cast<uint32_t>(direct_.buffers->host_phase ^= 1);
    }

    bool advance(int64_t packed, bool /*unpacked*/) override {
        if (const int64_t count = origin(setup_.out) + std::min(packed, setup_.out.bytes);
            count > told_)
            write_flag((*direct_.theirs)->count, told_ = count);
        return packed >= setup_.out.bytes && arrived() >= setup_.in.bytes;
    }

    // Negative until the peer begins this step, and too large once it begins the next.
    [[nodiscard]] int64_t arrived() const override {
        return read_flag((*direct_.mine)->count) - origin(setup_.in);
    }

    [[nodiscard]] std::string awaited() const override {
        return arrived() >= setup_.in.bytes ? "" : data_or_start(setup_);
    }

private:
    // A step counts its bytes, and one more for beginning.
    [[nodiscard]] int64_t origin(const PackedLayout &layout) const {
        return step_ * (layout.bytes + 1) + 1;
    }

    int64_t step_ = -1, told_ = 0;
};

} // namespace

std::unique_ptr<DirectLink> shm_link(const LinkSetup &setup, DirectSetup direct) {
    return std::make_unique<ShmLink>(setup, std::move(direct));
}

} // namespace sheaf::mpi
