// The steps of one rank with its peers, for exchanges and for distributed matrices alike. Its user
// packs into the links' send buffers and unpacks from their receive buffers:
//
//     begin_step, before_pack, the pack, after_pack, launch, poll until true,
//     before_unpack, the unpack, after_unpack
//
// A null stream means that the pack or the unpack is over by the time of the next call.
#pragma once

#include "mpi/progress.hpp"
#include "mpi/transport/links.hpp"

namespace sheaf::mpi {

class Channel final : public PendingOperation {
public:
    explicit Channel(const Group &group) : group_(group) {}
    ~Channel() override;

    // Both are collective. After a failure to connect, too, it must be disconnected.
    void connect(Device *device, const RankCapabilities &mine, const std::map<int, Peer> &peers) {
        links_->connect(group_, device, mine, peers);
    }
    void disconnect() { links_->disconnect(group_); }

    [[nodiscard]] const Links &links() const { return *links_; }

    // Only these links take part in the step. The span lasts as long as the step does.
    void begin_step(std::span<Link *const> active);
    void before_pack(Stream &stream) const;
    void after_pack(Stream *stream);
    using PendingOperation::launch;
    using PendingOperation::poll;
    void before_unpack(Stream &stream) const;
    void after_unpack(Stream *stream);

    // Stops advancing, and waits for the last pack and unpack. False if the device was reset, or
    // has failed.
    bool drain();

    // Leaks the message buffers, which MPI, a peer or queued work may still use.
    void abandon_buffers() noexcept;

private:
    bool advance() override;

    const Group &group_;
    std::unique_ptr<Links> links_ = std::make_unique<Links>();
    std::span<Link *const> active_;
    int64_t tries_ = 0;                          // to complete this step
    std::unique_ptr<Event> packing_, unpacking_; // null once known to be over
};

} // namespace sheaf::mpi
