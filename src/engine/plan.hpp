// Moves that are prepared once and run many times.
#pragma once

#include "engine/move.hpp"
#include "engine/queue.hpp"

#include <map>
#include <utility>

namespace sheaf {

class Plan {
public:
    Plan(std::vector<Move> moves, Queue *queue) : Plan(std::move(moves), queue, {}, false) {}
    // For an owner that keeps the plan, and all that take_dropped() gives, until their runs are
    // over. `own` is memory of the library's that the moves touch, which no backend is asked about.
    Plan(std::vector<Move> moves, Queue *queue, std::vector<Allocation> own,
         bool outlives_runs = true);
    Plan(const Plan &) = delete;
    Plan &operator=(const Plan &) = delete;
    ~Plan();

    [[nodiscard]] std::span<const Move> moves() const { return moves_; }

    // What a rebind gives one side of all moves. A null array keeps what they have, and so does a
    // null list. Constant lists are read in the order of `queue`.
    struct NewSides {
        const void *const *buffers;
        const IndexList *const *lists = nullptr;
    };
    void rebind(NewSides src, NewSides dst, const Queue *queue = nullptr);
    // The bindings that newer ones have pushed out.
    std::vector<std::shared_ptr<void>> take_dropped() { return std::exchange(dropped_, {}); }
    void run(CallStreams &streams, Displacements displacements = {});

    // Whether a run, with the buffers that it has now, does nothing but launch on one GPU.
    [[nodiscard]] bool only_launches();

private:
    struct Binding;
    struct BoundList {
        IndexList list;
        std::vector<std::byte> known{}; // holds list.known, if the plan has read it
    };
    struct BoundSide {
        const void *buffer;
        std::shared_ptr<const BoundList> bound; // null without a list, which keeps many sides small

        [[nodiscard]] IndexList list() const { return bound ? bound->list : IndexList{}; }
        bool operator==(const BoundSide &other) const {
            return buffer == other.buffer && (bound == other.bound || list() == other.list());
        }
    };
    using Buffers = std::vector<std::pair<BoundSide, BoundSide>>;

    // `into` is the move, if the list is its destination's.
    static std::shared_ptr<const BoundList> bind_list(const IndexList &list, const Move *into,
                                                      const Queue *queue);
    static void read_constant(BoundList &dst, const Move &move, const Queue *queue);

    [[nodiscard]] std::shared_ptr<Binding> bind(Buffers buffers) const;
    void add_binding(Buffers buffers);

    std::map<Type::Identity, Type> types_; // the plan's own copies
    std::vector<Move> moves_;
    std::vector<Allocation> own_;
    bool outlives_runs_;
    std::vector<std::shared_ptr<void>> dropped_;
    std::unique_ptr<Queue>
        planned_queue_; // stands for the queue that the plan was made for, if any

    std::mutex mutex_;
    std::vector<std::shared_ptr<Binding>> bindings_; // the current one last
};

} // namespace sheaf
