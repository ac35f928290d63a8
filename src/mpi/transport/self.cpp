// A rank's messages to itself. They wait in a message buffer too, since only a finish may write
// their targets. The channel orders its packs and unpacks on their streams.
#include "mpi/transport/link.hpp"

namespace sheaf::mpi {
namespace {

class SelfLink final : public Link {
public:
    explicit SelfLink(const LinkSetup &setup)
        : buffer_(setup.buffer(Pool::Use::device, setup.out.bytes)) {}

    [[nodiscard]] sheaf_transport transport() const override { return SHEAF_TRANSPORT_SELF; }
    [[nodiscard]] std::byte *send_buffer(size_t /*phase*/) const override {
        return buffer_->data();
    }
    [[nodiscard]] std::byte *receive_buffer(size_t /*phase*/) const override {
        return buffer_->data();
    }
    [[nodiscard]] std::vector<Allocation> allocations() const override {
        return {buffer_->allocation()};
    }

    bool advance(int64_t /*packed*/, bool /*unpacked*/) override { return true; }
    [[nodiscard]] int64_t arrived() const override { return buffer_->capacity(); }

private:
    std::shared_ptr<MessageBuffer> buffer_;
};

} // namespace

std::unique_ptr<Link> self_link(const LinkSetup &setup) {
    return std::make_unique<SelfLink>(setup);
}

} // namespace sheaf::mpi
