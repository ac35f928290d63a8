// A rank's sends and receives, prepared once and run at every step.
#pragma once

#include "mpi/channel.hpp"
#include "mpi/exchange/packed_moves.hpp"

namespace sheaf::mpi {

// One direction's messages, as the caller gave them.
struct MessageList {
    std::vector<Message> messages;
    int64_t slots = 0; // buffers that a rebind takes
};

struct Description {
    MessageList sends, receives;
};

class Exchange : public Interface {
public:
    // Collective. If `describe` throws on one rank, all fail.
    Exchange(MPI_Comm comm, Queue *queue,
             const std::function<Description(const Group &)> &describe);
    ~Exchange() override;

    void start(Queue *queue);
    bool test(Queue *queue);
    void finish(Queue *queue);

    // A null array keeps that side's buffers.
    void rebind(int64_t send_count, const void *const *sends, int64_t receive_count,
                const void *const *receives);

    [[nodiscard]] sheaf_transport transport(int peer) const;

    // Collective, and the last call.
    void close();

private:
    struct Direction {
        MessageList given;
        std::vector<Place> places;
        std::vector<std::unique_ptr<PackPlan>> plans; // by phase; none if nothing moves

        [[nodiscard]] PackPlan *at(size_t step) const {
            return plans.empty() ? nullptr : plans[step % plans.size()].get();
        }
    };

    [[nodiscard]] std::vector<PackedMove> packed_moves(const Direction &direction,
                                                       size_t phase) const;
    void prepare(Direction &direction);
    void assign(Direction &direction, std::span<const void *const> buffers);
    void admit(const CallStreams &streams, const char *what) const;

    bool try_to_finish(CallStreams &streams);
    [[nodiscard]] Stream *queued_on(const CallStreams &streams) const;

    Group group_;
    Device *device_ = nullptr;
    std::unique_ptr<Queue> queue_; // stands for the one that it was made for, if any
    std::vector<Link *> all_links_;
    Channel channel_{group_};
    Constants constants_;
    Direction sends_, receives_;

    size_t step_ = 0;
    bool started_ = false;
    bool broken_ =
        false; // a step failed halfway, and MPI or a peer may still use the message buffers
    IndexReport report_{};
};

} // namespace sheaf::mpi
