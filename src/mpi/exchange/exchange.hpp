// A rank's sends and receives, prepared once and run at every step.
#pragma once

#include "mpi/exchange/packed_moves.hpp"
#include "mpi/exchange/steps.hpp"

namespace sheaf::mpi {

class Exchange;

// One direction's messages, as the caller gave them.
struct MessageList {
    std::vector<Message> messages;
    int64_t slots = 0;    // buffers that a rebind takes
    bool of_halo = false; // then each slot is a field

    // Gives each receive that appends the list of the one before it, or refuses it.
    void link_appended();
};

// As in sheaf_exchange_options.
struct ExchangeOptions {
    bool enqueued = false, progress_thread = false, direct_copy = false;
    const Exchange *share_with = nullptr;
};

struct Description {
    MessageList sends, receives;
    ExchangeOptions options{};
};

class Exchange : public Interface {
public:
    // Collective. If `describe` throws on one rank, all fail. `prepare`, if given, is a collective
    // call that comes before it.
    Exchange(MPI_Comm comm, Queue *queue, const std::function<Description(const Group &)> &describe,
             const std::function<void(const Group &)> &prepare);
    ~Exchange() override;

    void start(Queue *queue);
    void start_and_post(Queue *queue);
    bool test(Queue *queue);
    void finish(Queue *queue);

    void enqueue_start(Queue *queue);
    void enqueue_finish(Queue *queue);

    // What a rebind gives one direction, by slot. A null array keeps what it has, and so does a
    // null list. Constant lists are read in the order of `queue`.
    struct NewMessages {
        int64_t count;
        const void *const *buffers;
        const IndexList *const *lists = nullptr;
    };
    void rebind(NewMessages sends, NewMessages receives, Queue *queue = nullptr);

    // With the peers whose capacities change. An empty span keeps that direction's.
    void resize(std::span<const int64_t> sends, std::span<const int64_t> receives);

    [[nodiscard]] const MessageList &sends() const { return sends_.given; }
    [[nodiscard]] const MessageList &receives() const { return receives_.given; }

    [[nodiscard]] sheaf_transport transport(int peer) const;
    void describe(sheaf_exchange_info &info) const;

    // Collective, and the last call.
    void close();

private:
    struct Direction {
        MessageList given;
        std::vector<Place> places;
        std::vector<ListCount> counts;
        std::unique_ptr<PackPlan> plan; // null if nothing moves
    };

    // Which calls began the step.
    enum class Started : uint8_t { blocking, enqueued };

    void read(Description description, Queue *queue);
    void prepare_links();
    void prepare_plans();
    [[nodiscard]] PackedMoves packed_moves(Direction &direction);
    void wait_for_constant_lists(Queue *queue) const;
    void admit_change() const;
    // Clears `usable` if it fails after the old link has gone.
    void resize_with(int peer, std::span<const int64_t> sends, std::span<const int64_t> receives,
                     bool &usable);

    void admit(const CallStreams &streams) const;
    void admit_start(const CallStreams &streams) const;
    void admit_finish(const CallStreams &streams, Started kind) const;
    void require_only_launches() const;
    [[nodiscard]] bool on_stream(const Queue *queue) const {
        return device_ != nullptr && queue != nullptr;
    }

    void begin(CallStreams &streams, Started kind);

    Group group_;
    Device *device_ = nullptr;
    ExchangeOptions options_;
    std::unique_ptr<Queue> queue_; // stands for the one that it was made for, if any
    Steps steps_{group_};
    Channel &channel_ = steps_.channel;
    RankCapabilities capabilities_;
    MessageBuffer zero_; // as in PlacedMessages
    Direction sends_, receives_;
    bool copies_directly_ = false;
    std::string why_not_enqueued_; // the same on all ranks

    Started started_by_ = Started::blocking;
};

} // namespace sheaf::mpi
