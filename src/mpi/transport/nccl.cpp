#include "mpi/transport/nccl.hpp"

#include "mpi/progress_thread.hpp"

#include <list>

namespace sheaf::mpi {
namespace {

// Ending a communicator would block while a graph holds it, or a stream waits. Those stay here
// until a later session ends.
void retire(std::shared_ptr<NcclCommunicator> communicator, std::weak_ptr<void> graphs) {
    struct Retired {
        std::mutex mutex;
        std::list<std::pair<std::shared_ptr<NcclCommunicator>, std::weak_ptr<void>>> list;
    };
    static auto *const retired = new Retired;
    const std::scoped_lock lock(retired->mutex);
    retired->list.emplace_back(std::move(communicator), std::move(graphs));
    if (!StreamWaits::any_pending())
        retired->list.remove_if([](const auto &entry) { return entry.second.expired(); });
}

class NcclLink final : public Link {
public:
    NcclLink(const LinkSetup &setup, NcclSession &session)
        : session_(session), peer_(setup.peer),
          out_(setup.buffer(Pool::Use::device, setup.out.bytes)),
          in_(setup.buffer(Pool::Use::device, setup.in.bytes)), out_bytes_(setup.out.bytes),
          in_bytes_(setup.in.bytes) {
        if (!session.connected())
            add_buffers();
    }

    [[nodiscard]] sheaf_transport transport() const override { return SHEAF_TRANSPORT_NCCL; }
    [[nodiscard]] std::byte *send_buffer(size_t /*phase*/) const override { return out_->data(); }
    [[nodiscard]] std::byte *receive_buffer(size_t /*phase*/) const override { return in_->data(); }
    [[nodiscard]] std::vector<Allocation> allocations() const override {
        return {out_->allocation(), in_->allocation()};
    }

    void shorten(int64_t out, int64_t in) override {
        out_bytes_ = out;
        in_bytes_ = in;
    }

    void signal(StreamWork & /*work*/) override { add_buffers(); }
    [[nodiscard]] bool needs_stream() const override { return true; }
    bool advance(int64_t /*packed*/, bool /*unpacked*/) override { return session_.done(); }
    [[nodiscard]] Event *filling() const override { return session_.last_start(); }

    // NCCL does not say which of a group's messages is late.
    [[nodiscard]] std::string awaited() const override {
        return concat("NCCL's messages with peer ", peer_);
    }

private:
    void add_buffers() {
        session_.add(peer_, {out_->data(), static_cast<size_t>(out_bytes_)},
                     {in_->data(), static_cast<size_t>(in_bytes_)});
    }

    NcclSession &session_;
    int peer_;
    std::shared_ptr<MessageBuffer> out_, in_;
    int64_t out_bytes_, in_bytes_;
};

} // namespace

NcclSession::NcclSession(Device &device, FailureState &failure) : device_(device) {
    if (device.nccl() == nullptr)
        fail(SHEAF_ERR_UNSUPPORTED, "SHEAF_TRANSPORT is nccl, but sheaf was built without NCCL for "
                                    "this GPU; configure it with --with-nccl");
    device.nccl()->require_library();
    device.prepare_for_waits();
    stream_ = device.create_stream(StreamOrder::independent);
    // An abort may block, which the thread that finds the failure must not.
    release_ = std::make_shared<std::function<void()>>([this] {
        if (communicator_)
            start_thread([communicator = communicator_] { communicator->abort(); }).detach();
    });
    failure.on_failure(release_);
}

NcclSession::~NcclSession() {
    try {
        if (communicator_)
            retire(std::move(communicator_), waits_.graphs());
    } catch (const std::bad_alloc &) { // NOLINT(bugprone-empty-catch): then it has ended at once
    }
}

void NcclSession::connect(NcclSession *session, const Group &group) {
    std::vector<int64_t> takes_part(static_cast<size_t>(group.size()));
    takes_part[static_cast<size_t>(group.rank())] = session != nullptr ? 1 : 0;
    group.take_largest(takes_part);
    Nccl::Id id;
    id.fill(INT64_MIN);
    group.agree_on_error([&] {
        for (int rank = 0; session != nullptr && rank < group.size(); ++rank)
            if (takes_part[static_cast<size_t>(rank)] != 0)
                session->ranks_.emplace(rank, static_cast<int>(session->ranks_.size()));
        if (session != nullptr && session->ranks_.at(group.rank()) == 0)
            id = session->device_.nccl()->unique_id();
    });
    group.take_largest(id);
    group.agree_on_error([&] {
        if (session != nullptr)
            session->communicator_ = session->device_.nccl()->connect(
                id, session->ranks_.at(group.rank()), static_cast<int>(session->ranks_.size()));
    });
    group.agree_on_error([&] {
        if (session != nullptr)
            session->open_connections();
    });
}

// NCCL connects two ranks at their first message, for which the host would wait. The message
// buffers cannot serve, since an exchange that shares them may still be unpacking.
void NcclSession::open_connections() {
    constexpr size_t each = 16;
    const MessageBuffer scratch(Pool::Use::device,
                                static_cast<int64_t>(each * (sends_.size() + receives_.size())),
                                &device_);
    std::byte *next = scratch.data();
    for (auto *buffers : {&sends_, &receives_})
        for (NcclCommunicator::Buffer &buffer : *buffers)
            buffer.bytes = {std::exchange(next, next + each), each};
    start(nullptr, nullptr, nullptr);
    stream_->wait();
}

void NcclSession::add(int peer, std::span<std::byte> out, std::span<std::byte> in) {
    if (!out.empty())
        sends_.push_back({peer, out});
    if (!in.empty())
        receives_.push_back({peer, in});
}

void NcclSession::start(Event *packing, Stream *capturing, uint32_t *awaiting) {
    if (sends_.empty() && receives_.empty())
        return;
    for (auto *buffers : {&sends_, &receives_})
        for (NcclCommunicator::Buffer &buffer : *buffers)
            buffer.peer = ranks_.at(buffer.peer);
    if (packing != nullptr)
        stream_->wait_event(*packing);
    // A timeout cannot safely abort NCCL while the host is stuck inside it, behind a full queue.
    constexpr size_t most_under_way = 64;
    for (; under_way_.size() > most_under_way; under_way_.pop_front())
        under_way_.front()->wait();
    // On this stream, since the caller's may share a hardware queue with it, and never get that
    // far.
    if (awaiting != nullptr)
        stream_->write_flag(awaiting, 1);
    communicator_->exchange(std::exchange(sends_, {}), std::exchange(receives_, {}), *stream_);
    if (awaiting != nullptr)
        stream_->write_flag(awaiting, 0);
    last_start_ = stream_->record();
    if (capturing != nullptr)
        waits_.captured_by(*capturing);
    else
        waits_.end_by(last_start_);
    if (awaiting != nullptr && capturing == nullptr)
        under_way_.push_back(last_start_);
}

bool NcclSession::done() const {
    const bool over = last_start_->done();
    communicator_->check_health();
    return over;
}

std::unique_ptr<Link> nccl_link(const LinkSetup &setup, NcclSession &session) {
    return std::make_unique<NcclLink>(setup, session);
}

} // namespace sheaf::mpi
