// The steps of one rank with its peers, for exchanges and for distributed matrices alike. Its user
// packs into the links' send buffers and unpacks from their receive buffers:
//
//     begin_step, the pack, after_pack, poll until true, before_unpack, the unpack, after_unpack
//
// An enqueued step is not polled, since before_unpack makes the stream wait instead. A null stream
// means the host, where the pack or the unpack is over by the time of the next call.
#pragma once

#include "mpi/progress.hpp"
#include "mpi/stream_watch.hpp"

namespace sheaf::mpi {

class Channel final : public PendingOperation {
public:
    // Channels of one group that run together have different numbers.
    explicit Channel(const Group &group, int number = 0) : group_(group), number_(number) {}
    ~Channel() override;

    // Before it connects: the two never run together, and share their message buffers.
    void share_with(const Channel &other) {
        links_ = std::make_unique<Links>(shared_ = other.shared_);
    }

    // Both are collective. After a failure to connect, too, it must be disconnected.
    void connect(Device *device, const RankCapabilities &mine, const std::map<int, Peer> &peers);
    void disconnect();
    // As in Links, after drain().
    void reconnect(const Group &pair, const RankCapabilities &mine, const Peer &peer);

    [[nodiscard]] Device *device() const { return device_; }
    [[nodiscard]] const Links &links() const { return *links_; }
    [[nodiscard]] SharedState &shared() const { return *shared_; }

    // These fail with the cause and the remedy if the links cannot serve.
    void require_streams() const;
    void require_progress_thread() const;

    // Between steps, and each only once in effect. The first lets the links post all their data at
    // once. The second also does all else that could block a first enqueued step. The third hands
    // the staged links to the progress thread, and starts that if it has any work.
    void stage_whole();
    void prepare_for_streams();
    void use_progress_thread();

    struct Step {
        std::span<Link *const> active; // only these take part. It lasts as long as the step does
        bool packs = true;
        bool enqueued = false;
        bool keeps_queue = false; // it ends on the queue that it begins on
    };

    // `queue`, which may be null, is the stream's.
    void begin_step(const Step &step, Stream *stream, Queue *queue = nullptr);
    void after_pack(Stream *stream);
    bool poll();
    // Whether the peers can finish with no more polling. It follows the last poll.
    [[nodiscard]] bool posted() const { return posted_; }
    // Whether the last call was captured in a graph.
    [[nodiscard]] bool captured() const { return captured_; }
    // Whether the step must end on a stream even if it has nothing to unpack.
    [[nodiscard]] bool ends_on_stream() const;
    void before_unpack(Stream &stream, Queue *queue = nullptr);
    void after_unpack(Stream *stream);

    // Ends a blocking step after SHEAF_TIMEOUT, and throws.
    [[noreturn]] void give_up();

    // Stops advancing, and waits for the last pack and unpack. False if a step has failed, or the
    // device was reset or has failed.
    bool drain();

    // Leaks the message buffers, which MPI, a peer or queued work may still use.
    void abandon_buffers() noexcept;

private:
    bool advance() override;
    // Notes the queue of an enqueued call. True if it captures.
    bool enqueue_on(Queue *queue);
    [[nodiscard]] bool timed() const {
        return step_.enqueued && watch_ && timeout_setting().count() > 0;
    }
    void await(Stream &stream, bool before_pack);
    [[nodiscard]] StreamWork work_on(Stream &stream) const;

    const Group &group_;
    int number_;
    Device *device_ = nullptr;
    std::shared_ptr<SharedState> shared_ = std::make_shared<SharedState>();
    std::unique_ptr<Links> links_ = std::make_unique<Links>(shared_);
    // On the host, with no link through MPI: once it has packed, it has nothing to advance for
    // others.
    bool only_shares_memory_ = false;
    bool staged_whole_ = false, uses_thread_ = false;
    const FlagSlot *flags_ = nullptr; // of the watch
    std::unique_ptr<StreamWatch> watch_;

    Step step_;
    bool from_host_ = false;                  // the step needs no stream until its unpack
    bool captured_ = false;                   // the call under way is
    std::optional<void *> start_captured_on_; // the native stream
    std::shared_ptr<QueueTail> start_queue_;  // if the start has recorded no event
    bool records_pack_ = true;
    bool changes_queues_ = false; // between a start and its finish, in some step so far
    int64_t tries_ = 0;           // to complete this step
    std::atomic<bool> posted_ = false;
    std::shared_ptr<Event> packing_, unpacking_; // null once known to be over
};

} // namespace sheaf::mpi
