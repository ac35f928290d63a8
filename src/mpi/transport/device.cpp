// Two GPU ranks of one node: kernels pack into the peer's memory, and an empty message says so.
#include "mpi/transport/link.hpp"

namespace sheaf::mpi {
namespace {

class DeviceLink final : public DirectLink {
public:
    explicit DeviceLink(Ends ends) : ends_(std::move(ends)) {}

    Invitation invite(uint64_t nonce) override {
        if (ends_.in.bytes == 0)
            return {0};
        mine_ = Box(Pool::Use::shared, int64_t{phases} * pitch(ends_.in), ends_.home);
        mine_.write(0, std::as_bytes(std::span(&nonce, 1)));
        return {mine_.capacity(), nonce, mine_.ipc_handle()};
    }

    void accept(const Invitation &invitation) override {
        if (ends_.out.bytes == 0)
            return;
        theirs_ = Box(invitation.ipc_handle, invitation.bytes, ends_.home);
        uint64_t found = 0;
        theirs_.read(0, std::as_writable_bytes(std::span(&found, 1)));
        if (found != invitation.nonce)
            fail(SHEAF_ERR_DEVICE, "the peer's IPC handle opened other memory");
        for (size_t phase = 0; phase < phases; ++phase)
            clear_counts(theirs_, outbox(phase) - outbox(0), ends_.out);
    }

    void detach() override { theirs_ = {}; }

    [[nodiscard]] std::byte *outbox(size_t phase) const override {
        return theirs_.data() + static_cast<int64_t>(phase) * pitch(ends_.out);
    }
    [[nodiscard]] std::byte *inbox(size_t phase) const override {
        return mine_.data() + static_cast<int64_t>(phase) * pitch(ends_.in);
    }
    [[nodiscard]] std::vector<Location> locations() const override {
        return {mine_.location(), theirs_.location()};
    }

    void begin_step() override {
        told_ = false;
        check(PMPI_Irecv(nullptr, 0, MPI_BYTE, ends_.peer, token_tag, ends_.comm, &hearing_),
              "MPI_Irecv");
    }

    bool advance(int64_t packed, bool unpacked) override {
        if (!told_ && packed >= ends_.out.bytes && unpacked) {
            check(PMPI_Isend(nullptr, 0, MPI_BYTE, ends_.peer, token_tag, ends_.comm, &telling_),
                  "MPI_Isend");
            told_ = true;
        }
        return told_ && completed(telling_) && completed(hearing_);
    }

    [[nodiscard]] int64_t arrived() const override { return 0; }

private:
    Ends ends_;
    Box mine_, theirs_;
    MPI_Request telling_ = MPI_REQUEST_NULL, hearing_ = MPI_REQUEST_NULL;
    bool told_ = false;
};

} // namespace

std::unique_ptr<DirectLink> device_link(const Ends &ends) {
    return std::make_unique<DeviceLink>(ends);
}

} // namespace sheaf::mpi
