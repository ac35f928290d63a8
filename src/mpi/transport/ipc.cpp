// Two GPU ranks of one node: kernels pack into the peer's memory, and an empty message says so.
#include "mpi/transport/link.hpp"

namespace sheaf::mpi {
namespace {

class IpcLink final : public DirectLink {
public:
    explicit IpcLink(LinkSetup setup) : setup_(std::move(setup)) {}

    Handshake begin_handshake(uint64_t nonce) override {
        if (setup_.in.bytes == 0)
            return {0};
        mine_ = MessageBuffer(Pool::Use::shared, int64_t{phases} * pitch(setup_.in), setup_.device);
        mine_.write(0, std::as_bytes(std::span(&nonce, 1)));
        return {mine_.capacity(), nonce, mine_.ipc_handle()};
    }

    void accept(const Handshake &handshake) override {
        if (setup_.out.bytes == 0)
            return;
        theirs_ = MessageBuffer(handshake.ipc_handle, handshake.bytes, setup_.device);
        uint64_t found = 0;
        theirs_.read(0, std::as_writable_bytes(std::span(&found, 1)));
        if (found != handshake.nonce)
            fail(SHEAF_ERR_DEVICE, "the peer's IPC handle opened other memory");
        for (size_t phase = 0; phase < phases; ++phase)
            clear_counts(theirs_, send_buffer(phase) - send_buffer(0), setup_.out);
    }

    void detach() override { theirs_ = {}; }

    [[nodiscard]] std::byte *send_buffer(size_t phase) const override {
        return theirs_.data() + static_cast<int64_t>(phase) * pitch(setup_.out);
    }
    [[nodiscard]] std::byte *receive_buffer(size_t phase) const override {
        return mine_.data() + static_cast<int64_t>(phase) * pitch(setup_.in);
    }
    [[nodiscard]] std::vector<Allocation> allocations() const override {
        return {mine_.allocation(), theirs_.allocation()};
    }

    void begin_step() override {
        told_ = false;
        check(PMPI_Irecv(nullptr, 0, MPI_BYTE, setup_.peer, token_tag, setup_.comm, &hearing_),
              "MPI_Irecv");
    }

    bool advance(int64_t packed, bool unpacked) override {
        if (!told_ && packed >= setup_.out.bytes && unpacked) {
            check(PMPI_Isend(nullptr, 0, MPI_BYTE, setup_.peer, token_tag, setup_.comm, &telling_),
                  "MPI_Isend");
            told_ = true;
        }
        return told_ && completed(telling_) && completed(hearing_);
    }

    [[nodiscard]] int64_t arrived() const override { return 0; }

private:
    LinkSetup setup_;
    MessageBuffer mine_, theirs_;
    MPI_Request telling_ = MPI_REQUEST_NULL, hearing_ = MPI_REQUEST_NULL;
    bool told_ = false;
};

} // namespace

std::unique_ptr<DirectLink> ipc_link(const LinkSetup &setup) {
    return std::make_unique<IpcLink>(setup);
}

} // namespace sheaf::mpi
