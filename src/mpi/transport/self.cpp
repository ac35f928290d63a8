// A rank's messages to itself. They wait in a message buffer too, since only a finish may write
// their targets.
#include "mpi/transport/link.hpp"

namespace sheaf::mpi {
namespace {

class SelfLink final : public Link {
public:
    explicit SelfLink(const LinkSetup &setup)
        : buffer_(Pool::Use::device, setup.out.bytes, setup.device) {
        clear_counts(buffer_, 0, setup.out);
    }

    [[nodiscard]] sheaf_transport transport() const override { return SHEAF_TRANSPORT_SELF; }
    [[nodiscard]] std::byte *send_buffer(size_t /*phase*/) const override { return buffer_.data(); }
    [[nodiscard]] std::byte *receive_buffer(size_t /*phase*/) const override {
        return buffer_.data();
    }
    [[nodiscard]] std::vector<Allocation> allocations() const override {
        return {buffer_.allocation()};
    }

    // The channel orders its packs and unpacks on their streams.
    void begin_step() override {}
    bool advance(int64_t /*packed*/, bool /*unpacked*/) override { return true; }
    [[nodiscard]] int64_t arrived() const override { return buffer_.capacity(); }

private:
    MessageBuffer buffer_;
};

} // namespace

std::unique_ptr<Link> self_link(const LinkSetup &setup) {
    return std::make_unique<SelfLink>(setup);
}

} // namespace sheaf::mpi
