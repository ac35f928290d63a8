// A rank's messages to itself. They wait in a box too, since only a finish may write their targets.
#include "mpi/transport/link.hpp"

namespace sheaf::mpi {
namespace {

class SelfLink final : public Link {
public:
    explicit SelfLink(const Ends &ends) : box_(Pool::Use::device, ends.out.bytes, ends.home) {
        clear_counts(box_, 0, ends.out);
    }

    [[nodiscard]] sheaf_transport transport() const override { return SHEAF_TRANSPORT_SELF; }
    [[nodiscard]] std::byte *outbox(size_t /*phase*/) const override { return box_.data(); }
    [[nodiscard]] std::byte *inbox(size_t /*phase*/) const override { return box_.data(); }
    [[nodiscard]] std::vector<Location> locations() const override { return {box_.location()}; }

    // The exchange orders its packs and unpacks on their streams.
    void begin_step() override {}
    bool advance(int64_t /*packed*/, bool /*unpacked*/) override { return true; }
    [[nodiscard]] int64_t arrived() const override { return box_.capacity(); }

private:
    Box box_;
};

} // namespace

std::unique_ptr<Link> self_link(const Ends &ends) {
    return std::make_unique<SelfLink>(ends);
}

} // namespace sheaf::mpi
